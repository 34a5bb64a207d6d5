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
constexpr Duration k_forced_time = 5s;
/// The least time that a phase gets without `--force`, so that it can report what it is waiting
/// for.
constexpr Duration k_last_look = 250ms;

/// Builds the phases of one detach, which share a deadline and a `Departure`.
class Timetable {
 public:
  Timetable(const Departure& departure, Time deadline)
      : m_departure(std::make_shared<Departure>(departure)),
        m_deadline(deadline),
        m_overdue(departure.force ? deadline - std::min<Duration>(2s, departure.wait / 5)
                                  : Time::max()) {}

  [[nodiscard]] Stage stage(std::string title, Decide decide) const {
    return {.title = std::move(title),
            .decide = std::move(decide),
            .deadline = m_departure->force ? m_deadline + k_forced_time : m_deadline,
            .least = m_departure->force ? k_forced_time : k_last_look};
  }

  [[nodiscard]] Stage stage(std::string title, Plan (*decide)(View&, const Departure&)) const {
    return stage(std::move(title), Decide([decide, departure = m_departure](View& view) {
                   return decide(view, *departure);
                 }));
  }

  template <class State>
  [[nodiscard]] Stage stage(std::string title, Plan (*decide)(View&, State&, Time)) const {
    return stage(std::move(title),
                 Decide([decide, departure = m_departure, overdue = m_overdue](View& view) {
                   return decide(view, *departure, overdue);
                 }));
  }

  /// Wraps a phase so that its failures do not stop the job. The phase from `deferred_failures`
  /// reports them at the end.
  [[nodiscard]] Stage deferring(Stage stage) const {
    stage.decide = [decide = stage.decide, title = stage.title, all = m_deferred](View& view) {
      Plan plan = decide(view);
      (*all)[title] = std::exchange(plan.failures, {});
      return plan;
    };
    return stage;
  }

  [[nodiscard]] Stage deferred_failures() const {
    return stage("Checking the outcome", Decide([all = m_deferred](View&) {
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
  std::shared_ptr<Departure> m_departure;
  Time m_deadline;
  /// When `--force` stops waiting: shortly before the deadline. Without `--force`, never.
  Time m_overdue;
};

/// Makes a phase optional: what it has not done within `limit` is reported as remaining, and the
/// detach goes on.
Stage best_effort(Stage stage, Duration limit) {
  stage.lenient = true;
  stage.limit = limit;
  return stage;
}

/// Fails if something was kept only because a read on the member failed, unless `--force` is given.
Plan check_finished(View& view, const Departure& departure) {
  Plan plan{.failures =
                departure.force ? std::vector<Error>() : unfinished_checks(view, departure)};
  if (!departure.member) {
    // The stored token is deleted with the Cluster, so a rerun needs the member's kubeconfig.
    for (Error& failure : plan.failures) {
      failure.next = "fix the cause, then run: " + departure.finish_command;
    }
  }
  return plan;
}

void add_member_stages(std::vector<Stage>& stages, const Timetable& timetable,
                       const Departure& departure) {
  const auto& name = departure.name;
  const auto add = [&](const Stage& stage) {
    stages.push_back(departure.force || !departure.member ? best_effort(stage, departure.wait / 2)
                                                          : stage);
  };
  if (departure.reach) {
    add(timetable.stage(
        (departure.keeps_workloads ? "Checking that Karmada's labels and annotations are gone from "
                                   : "Checking that no workload is left on ") +
            name,
        sweep_member));
    stages.back().reread = true;
    if (departure.mode == SyncMode::push) {
      stages.push_back(timetable.stage("Removing the detach finalizer from the Works of " + name,
                                       release_records));
    }
    if (!departure.leftovers.empty()) {
      add(timetable.stage("Removing the objects that an earlier run could not check",
                          delete_leftovers));
    }
    add(timetable.deferring(
        timetable.stage("Checking what stays on " + name, report_kept_on_member)));
  }
  if (departure.mode == SyncMode::pull && !departure.agents.empty()) {
    add(timetable.stage("Removing the agent", remove_agents));
  }
  add(timetable.stage("Removing Karmada's credentials from " + name, clean_member));
  if (departure.reach && !departure.borrowed) {
    add(timetable.deferring(
        timetable.stage("Checking that nothing is left unchecked", check_finished)));
  }
  if (departure.reach && !departure.member) {
    stages.push_back(best_effort(
        timetable.stage("Removing the ServiceAccount that this command used", remove_own_account),
        3s));
  }
}

/// The phases that delete or release the workloads before the Cluster is deleted.
std::vector<Stage> holding_stages(const Departure& departure, const Timetable& timetable) {
  const auto& name = departure.name;
  std::vector<Stage> stages;
  const bool keeps = departure.keeps_workloads && departure.cluster;
  if (keeps) {
    stages.push_back(timetable.stage("Recording that the workloads stay", record_keeping));
  }
  const Stage jobs =
      timetable.stage("Keeping finished Jobs from starting again", stop_finished_jobs);
  stages.push_back(departure.force ? best_effort(jobs, departure.wait / 4) : jobs);
  stages.push_back(timetable.stage(
      (keeps ? "Ending Karmada's management of the workloads on " : "Removing workloads from ") +
          name,
      withdraw_held));
  if (keeps && departure.reach) {
    const Stage unmarking = timetable.stage(
        "Removing Karmada's labels and annotations from the workloads", unmark_kept);
    stages.push_back(departure.force ? best_effort(unmarking, departure.wait / 4) : unmarking);
    stages.back().reread = true;
  }
  return stages;
}

std::vector<Stage> detach_stages(const Departure& departure, Time deadline) {
  const auto& name = departure.name;
  const Timetable timetable(departure, deadline);
  std::vector<Stage> stages = holding_stages(departure, timetable);
  if (departure.reach) {
    const Stage marking =
        timetable.stage("Annotating the credentials on " + name, mark_credentials);
    stages.push_back(departure.force ? best_effort(marking, departure.wait / 4) : marking);
  } else if (!departure.works.empty()) {
    stages.push_back(timetable.deferring(
        timetable.stage("Checking what stays on " + name, report_kept_from_works)));
  }
  stages.push_back(timetable.stage("Deleting the Cluster", delete_cluster));
  stages.push_back(timetable.stage("Removing the Works of " + name, clear_works));
  add_member_stages(stages, timetable, departure);
  const bool cleans_after_agent = departure.mode == SyncMode::pull && !departure.borrowed;
  stages.push_back(
      timetable.stage("Removing the member's credentials from the control plane", clean_hub));
  stages.push_back(timetable.stage("Waiting for the Cluster to be deleted", await_erasure));
  if (cleans_after_agent) {
    stages.push_back(timetable.stage("Removing the agent's Leases and certificate requests",
                                     remove_agent_records));
    stages.back().reread = true;
  }
  const auto on_member =
      departure.reach ? namespaces_of(departure.on_member) : std::vector<std::string>();
  stages.push_back(best_effort(
      timetable.stage(
          "Waiting for namespaces to be deleted",
          Decide([member = departure.reach, on_member, propagated = doomed_namespaces(departure),
                  on_hub = namespaces_of(departure.on_hub)](View& view) {
            Plan plan = await_namespaces(view, k_hub, on_hub);
            if (member) {
              plan.merge(await_namespaces(view, *member, on_member))
                  .merge(await_namespaces(view, *member, propagated));
            }
            return plan;
          })),
      10s));
  stages.back().deadline = deadline;
  stages.back().least = k_last_look;
  if (departure.borrowed) {
    // A rerun needs the agent's credentials, so fail here, before they are revoked.
    stages.push_back(timetable.stage("Checking that nothing is left unchecked", check_finished));
    stages.push_back(timetable.stage("Revoking the agent's credentials", revoke_borrowed));
    stages.push_back(
        timetable.stage("Removing the agent's credentials from " + name, remove_borrowed_secret));
  }
  stages.push_back(timetable.deferred_failures());
  return stages;
}

}  // namespace

Job keeping_job(const Departure& departure, Duration time) {
  const auto begin = [departure, time](View& view) {
    return Plan{.then = holding_stages(departure, Timetable(departure, view.now() + time))};
  };
  return {departure.name, {{.title = "Detaching " + departure.name, .decide = begin}}};
}

Job detach_job(const Departure& departure, Duration time) {
  const auto begin = [departure, time](View& view) {
    return Plan{.then = detach_stages(departure, view.now() + time)};
  };
  return {departure.name, {{.title = "Detaching " + departure.name, .decide = begin}}};
}

}  // namespace core
