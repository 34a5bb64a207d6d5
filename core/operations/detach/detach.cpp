#include "core/operations/detach/detach.hpp"

#include <algorithm>
#include <deque>
#include <functional>
#include <memory>
#include <utility>

#include "core/operations/detach/delete_cluster.hpp"
#include "core/operations/detach/delete_credentials.hpp"
#include "core/operations/detach/delete_works.hpp"
#include "core/operations/detach/keep_workloads.hpp"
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

/// Collects the phases of one detach, which share a deadline and a `DetachState`.
class PhaseBuilder {
 public:
  using Reconcile = std::function<Plan(View&, DetachState&)>;

  PhaseBuilder(const DetachState& state, Time deadline)
      : m_state(std::make_shared<DetachState>(state)), m_deadline(deadline) {
    if (state.force) {
      m_state->force_at = deadline - std::min<Duration>(2s, state.wait / 5);
    }
  }

  /// A phase with a `best_effort_limit` reports what it has not done in that time as remaining, and
  /// the detach goes on.
  Phase& add(std::string title, const Reconcile& reconcile,
             std::optional<Duration> best_effort_limit = std::nullopt) {
    m_phases.push_back(
        {.title = std::move(title),
         .reconcile = [reconcile, state = m_state](View& view) { return reconcile(view, *state); },
         .deadline = m_state->force ? m_deadline + k_forced_phase_time : m_deadline,
         .limit = best_effort_limit,
         .min_duration = m_state->force ? k_forced_phase_time : k_min_phase_time,
         .best_effort = best_effort_limit.has_value()});
    return m_phases.back();
  }

  /// Wraps a reconcile function so that its failures do not stop the job. The phase of
  /// `add_deferred_failures` reports them at the end.
  [[nodiscard]] Reconcile deferring(const Reconcile& reconcile) {
    m_deferred.push_front(std::make_shared<Failures>());
    return [reconcile, failures = m_deferred.front()](View& view, DetachState& state) {
      Plan plan = reconcile(view, state);
      *failures = std::exchange(plan.failures, {});
      return plan;
    };
  }

  void add_deferred_failures() {
    add("Checking the outcome", [all = m_deferred](View&, const DetachState&) {
      Plan plan;
      for (const auto& failures : all) {
        plan.merge({.failures = *failures});
      }
      return plan;
    });
  }

  [[nodiscard]] const std::vector<Phase>& phases() const { return m_phases; }

 private:
  using Failures = std::vector<Error>;

  /// Shared, so that later phases know the verdict of a Work that was created after the preflight.
  std::shared_ptr<DetachState> m_state;
  Time m_deadline;
  std::vector<Phase> m_phases;
  std::deque<std::shared_ptr<Failures>> m_deferred;  ///< Those of the latest phase come first.
};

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

/// The phase function that waits for the terminating namespaces: the attachment's own on both
/// sides, and the propagated ones that the verdicts in `state` allow to be deleted.
PhaseBuilder::Reconcile awaiting_namespaces(const DetachState& state) {
  std::vector<std::string> propagated;
  for (const auto& [name, judged] : state.judged) {
    for (const Object& manifest : judged.work.manifests) {
      if (judged.verdict.allows() && manifest.text("kind") == kinds::k_namespace.kind) {
        propagated.push_back(manifest.name());
      }
    }
  }
  return [propagated](View& view, const DetachState& current) {
    Plan plan = await_namespaces(view, k_control_plane, namespaces_of(current.on_control_plane));
    if (const auto& member = current.reachable_member) {
      plan.merge(await_namespaces(view, *member, namespaces_of(current.on_member)));
      plan.merge(await_namespaces(view, *member, propagated));
    }
    return plan;
  };
}

/// With `--force`, the phases that only prepare for the Cluster's deletion are best effort.
std::optional<Duration> preparation_limit(const DetachState& state) {
  return state.force ? std::optional(state.wait / 4) : std::nullopt;
}

/// Adds the phases that delete or release the workloads before the Cluster is deleted.
void add_workload_phases(PhaseBuilder& builder, const DetachState& state) {
  const bool keeps = state.keeps_workloads && state.cluster;
  const auto limit = preparation_limit(state);
  if (keeps) {
    builder.add("Recording that the workloads stay", record_keep_workloads);
  }
  builder.add("Keeping finished Jobs from starting again", stop_finished_jobs, limit);
  const char* title =
      keeps ? "Ending Karmada's management of the workloads on " : "Removing workloads from ";
  builder.add(title + state.name, delete_works_before_cluster);
  if (keeps && state.reachable_member) {
    Phase& unmarking = builder.add("Removing Karmada's labels and annotations from the workloads",
                                   unmark_kept, limit);
    unmarking.reread = true;
  }
}

void add_member_phases(PhaseBuilder& builder, const DetachState& state) {
  const auto& name = state.name;
  const auto limit = state.force || !state.member ? std::optional(state.wait / 2) : std::nullopt;
  if (state.reachable_member) {
    const char* title = state.keeps_workloads
                            ? "Checking that Karmada's labels and annotations are gone from "
                            : "Checking that no workload is left on ";
    builder.add(title + name, clean_up_member_objects, limit).reread = true;
    if (state.mode == SyncMode::push) {
      builder.add("Removing the detach finalizer from the Works of " + name, release_held_works);
    }
    if (!state.leftovers.empty()) {
      builder.add("Removing the objects that an earlier run could not check", delete_leftovers,
                  limit);
    }
    builder.add("Checking what stays on " + name, builder.deferring(report_kept_on_member), limit);
  }
  if (state.mode == SyncMode::pull && !state.agents.empty()) {
    builder.add("Removing the agent", remove_agents, limit);
  }
  builder.add("Removing Karmada's credentials from " + name, clean_member, limit);
  if (state.reachable_member && !state.agent_credentials) {
    builder.add("Checking that nothing is left unchecked", builder.deferring(check_finished),
                limit);
  }
  if (state.reachable_member && !state.member) {
    builder.add("Removing the ServiceAccount that this command used", remove_own_account, 3s);
  }
}

std::vector<Phase> detach_phases(const DetachState& state, Time deadline) {
  const auto& name = state.name;
  PhaseBuilder builder(state, deadline);
  add_workload_phases(builder, state);
  if (state.reachable_member) {
    builder.add("Annotating the credentials on " + name, annotate_credentials,
                preparation_limit(state));
  } else if (!state.works.empty()) {
    builder.add("Checking what stays on " + name, builder.deferring(report_kept_from_works));
  }
  builder.add("Deleting the Cluster", delete_cluster);
  builder.add("Removing the Works of " + name, delete_remaining_works);
  add_member_phases(builder, state);
  builder.add("Removing the member's credentials from the control plane", clean_control_plane);
  builder.add("Waiting for the Cluster to be deleted", await_cluster_deletion);
  if (state.mode == SyncMode::pull && !state.agent_credentials) {
    Phase& leases = builder.add("Removing the agent's Leases and certificate requests",
                                remove_agent_leases_and_csrs);
    leases.reread = true;
  }
  if (!state.agent_credentials) {
    builder.add("Removing the eviction tasks for " + name, remove_eviction_tasks, state.wait / 2);
  }
  Phase& namespaces =
      builder.add("Waiting for namespaces to be deleted", awaiting_namespaces(state), 10s);
  namespaces.deadline = deadline;
  namespaces.min_duration = k_min_phase_time;
  if (state.agent_credentials) {
    // A rerun needs the agent's credentials, so fail here, before they are revoked.
    builder.add("Checking that nothing is left unchecked", check_finished);
    builder.add("Revoking the agent's credentials", revoke_agent_credentials);
    builder.add("Removing the agent's credentials from " + name, remove_agent_secret);
  }
  builder.add_deferred_failures();
  return builder.phases();
}

}  // namespace

Job keep_workloads_job(const DetachState& state, Duration time) {
  const auto begin = [state, time](View& view) {
    PhaseBuilder builder(state, view.now() + time);
    add_workload_phases(builder, state);
    return Plan{.next_phases = builder.phases()};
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
