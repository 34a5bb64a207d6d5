#include "core/operations/detach/detach.hpp"

#include <algorithm>
#include <memory>
#include <utility>

#include "core/operations/detach/delete_cluster.hpp"
#include "core/operations/detach/delete_credentials.hpp"
#include "core/operations/detach/delete_works.hpp"
#include "core/operations/detach/keep_workloads.hpp"
#include "core/operations/detach/preview.hpp"
#include "core/operations/detach/report.hpp"
#include "core/operations/detach/unchecked.hpp"

namespace core {
namespace {

/// The time that each phase gets with `--force`, even after the deadline, since a forced detach has
/// to finish.
constexpr Duration k_forced_phase_time = 5s;
/// The least time that a phase gets without `--force`, so that it can report what it is waiting
/// for.
constexpr Duration k_min_phase_time = 250ms;

/// Builds the phases of one detach, which share a deadline and a `DetachState`.
class PhaseBuilder {
 public:
  PhaseBuilder(const DetachState& state, Time deadline)
      : m_state(std::make_shared<DetachState>(state)),
        m_deadline(deadline),
        m_force_at(state.force ? deadline - std::min<Duration>(2s, state.wait / 5) : Time::max()) {}

  [[nodiscard]] Phase phase(std::string title, ReconcileFunc reconcile) const {
    return {.title = std::move(title),
            .reconcile = std::move(reconcile),
            .deadline = m_state->force ? m_deadline + k_forced_phase_time : m_deadline,
            .min_duration = m_state->force ? k_forced_phase_time : k_min_phase_time};
  }

  [[nodiscard]] Phase phase(std::string title, Plan (*reconcile)(View&, const DetachState&)) const {
    return phase(std::move(title), ReconcileFunc([reconcile, state = m_state](View& view) {
                   return reconcile(view, *state);
                 }));
  }

  template <class State>
  [[nodiscard]] Phase phase(std::string title, Plan (*reconcile)(View&, State&, Time)) const {
    return phase(std::move(title),
                 ReconcileFunc([reconcile, state = m_state, force_at = m_force_at](View& view) {
                   return reconcile(view, *state, force_at);
                 }));
  }

  /// Wraps a phase so that its failures do not stop the job. The phase from `deferred_failures`
  /// reports them at the end.
  [[nodiscard]] Phase deferring(Phase phase) const {
    phase.reconcile = [reconcile = phase.reconcile, title = phase.title,
                       all = m_deferred](View& view) {
      Plan plan = reconcile(view);
      (*all)[title] = std::exchange(plan.failures, {});
      return plan;
    };
    return phase;
  }

  [[nodiscard]] Phase deferred_failures() const {
    return phase("Checking the outcome", ReconcileFunc([all = m_deferred](View&) {
                   Plan plan;
                   for (const auto& [title, failures] : *all) {
                     plan.merge({.failures = failures});
                   }
                   return plan;
                 }));
  }

 private:
  using Failures = std::map<std::string, std::vector<Error>>;  ///< By the title of the phase.

  std::shared_ptr<Failures> m_deferred = std::make_shared<Failures>();
  /// Shared, so that later phases know the verdict of a Work that was created after the preflight.
  std::shared_ptr<DetachState> m_state;
  Time m_deadline;
  /// When `--force` stops waiting: shortly before the deadline. Without `--force`, never.
  Time m_force_at;
};

/// Makes a phase optional: what it has not done within `limit` is reported as remaining, and the
/// detach goes on.
Phase as_best_effort(Phase phase, Duration limit) {
  phase.best_effort = true;
  phase.limit = limit;
  return phase;
}

/// Fails if something was kept only because a read on the member failed, unless `--force` is given.
Plan check_finished(View& view, const DetachState& state) {
  Plan plan{.failures = state.force ? std::vector<Error>() : unfinished_checks(view, state)};
  if (!state.member) {
    // The stored token is deleted with the Cluster, so a rerun needs the member's kubeconfig.
    for (Error& failure : plan.failures) {
      failure.next = "fix the cause, then run: " + state.finish_command;
    }
  }
  return plan;
}

void add_member_phases(std::vector<Phase>& phases, const PhaseBuilder& builder,
                       const DetachState& state) {
  const auto& name = state.name;
  const auto add = [&](const Phase& phase) {
    phases.push_back(state.force || !state.member ? as_best_effort(phase, state.wait / 2) : phase);
  };
  if (state.reachable_member) {
    add(builder.phase(
        (state.keeps_workloads ? "Checking that Karmada's labels and annotations are gone from "
                               : "Checking that no workload is left on ") +
            name,
        clean_up_member_objects));
    phases.back().reread = true;
    if (state.mode == SyncMode::push) {
      phases.push_back(builder.phase("Removing the detach finalizer from the Works of " + name,
                                     release_held_works));
    }
    if (!state.leftovers.empty()) {
      add(builder.phase("Removing the objects that an earlier run could not check",
                        delete_leftovers));
    }
    add(builder.deferring(builder.phase("Checking what stays on " + name, report_kept_on_member)));
  }
  if (state.mode == SyncMode::pull && !state.agents.empty()) {
    add(builder.phase("Removing the agent", remove_agents));
  }
  add(builder.phase("Removing Karmada's credentials from " + name, clean_member));
  if (state.reachable_member && !state.agent_credentials) {
    add(builder.deferring(
        builder.phase("Checking that nothing is left unchecked", check_finished)));
  }
  if (state.reachable_member && !state.member) {
    phases.push_back(as_best_effort(
        builder.phase("Removing the ServiceAccount that this command used", remove_own_account),
        3s));
  }
}

/// The phases that delete or release the workloads before the Cluster is deleted.
std::vector<Phase> workload_phases(const DetachState& state, const PhaseBuilder& builder) {
  const auto& name = state.name;
  std::vector<Phase> phases;
  const bool keeps = state.keeps_workloads && state.cluster;
  if (keeps) {
    phases.push_back(builder.phase("Recording that the workloads stay", record_keep_workloads));
  }
  const Phase jobs = builder.phase("Keeping finished Jobs from starting again", stop_finished_jobs);
  phases.push_back(state.force ? as_best_effort(jobs, state.wait / 4) : jobs);
  phases.push_back(builder.phase(
      (keeps ? "Ending Karmada's management of the workloads on " : "Removing workloads from ") +
          name,
      delete_works_before_cluster));
  if (keeps && state.reachable_member) {
    const Phase unmarking =
        builder.phase("Removing Karmada's labels and annotations from the workloads", unmark_kept);
    phases.push_back(state.force ? as_best_effort(unmarking, state.wait / 4) : unmarking);
    phases.back().reread = true;
  }
  return phases;
}

std::vector<Phase> detach_phases(const DetachState& state, Time deadline) {
  const auto& name = state.name;
  const PhaseBuilder builder(state, deadline);
  std::vector<Phase> phases = workload_phases(state, builder);
  if (state.reachable_member) {
    const Phase marking =
        builder.phase("Annotating the credentials on " + name, annotate_credentials);
    phases.push_back(state.force ? as_best_effort(marking, state.wait / 4) : marking);
  } else if (!state.works.empty()) {
    phases.push_back(
        builder.deferring(builder.phase("Checking what stays on " + name, report_kept_from_works)));
  }
  phases.push_back(builder.phase("Deleting the Cluster", delete_cluster));
  phases.push_back(builder.phase("Removing the Works of " + name, delete_remaining_works));
  add_member_phases(phases, builder, state);
  const bool cleans_after_agent = state.mode == SyncMode::pull && !state.agent_credentials;
  phases.push_back(builder.phase("Removing the member's credentials from the control plane",
                                 clean_control_plane));
  phases.push_back(builder.phase("Waiting for the Cluster to be deleted", await_cluster_deletion));
  if (cleans_after_agent) {
    phases.push_back(builder.phase("Removing the agent's Leases and certificate requests",
                                   remove_agent_leases_and_csrs));
    phases.back().reread = true;
  }
  const auto on_member =
      state.reachable_member ? namespaces_of(state.on_member) : std::vector<std::string>();
  phases.push_back(as_best_effort(
      builder.phase(
          "Waiting for namespaces to be deleted",
          ReconcileFunc([member = state.reachable_member, on_member,
                         propagated = namespaces_to_delete(state),
                         on_control_plane = namespaces_of(state.on_control_plane)](View& view) {
            Plan plan = await_namespaces(view, k_control_plane, on_control_plane);
            if (member) {
              plan.merge(await_namespaces(view, *member, on_member))
                  .merge(await_namespaces(view, *member, propagated));
            }
            return plan;
          })),
      10s));
  phases.back().deadline = deadline;
  phases.back().min_duration = k_min_phase_time;
  if (state.agent_credentials) {
    // A rerun needs the agent's credentials, so fail here, before they are revoked.
    phases.push_back(builder.phase("Checking that nothing is left unchecked", check_finished));
    phases.push_back(builder.phase("Revoking the agent's credentials", revoke_agent_credentials));
    phases.push_back(
        builder.phase("Removing the agent's credentials from " + name, remove_agent_secret));
  }
  phases.push_back(builder.deferred_failures());
  return phases;
}

}  // namespace

Job keep_workloads_job(const DetachState& state, Duration time) {
  const auto begin = [state, time](View& view) {
    return Plan{.next_phases = workload_phases(state, PhaseBuilder(state, view.now() + time))};
  };
  return {state.name, {{.title = "Detaching " + state.name, .reconcile = begin}}};
}

Job detach_job(const DetachState& state, Duration time) {
  const auto begin = [state, time](View& view) {
    return Plan{.next_phases = detach_phases(state, view.now() + time)};
  };
  return {state.name, {{.title = "Detaching " + state.name, .reconcile = begin}}};
}

}  // namespace core
