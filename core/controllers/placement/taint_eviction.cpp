#include <algorithm>

#include <fmt/core.h>

#include "core/controllers/placement/failover.hpp"
#include "kubeio/base/text.hpp"

// Starts evictions, for NoExecute taints and for application failover. The counterparts are
// Karmada's taint manager and application failover controller.
namespace core {
namespace {

using kubeio::at;
using kubeio::has;
using kubeio::text_at;

constexpr Duration k_default_toleration = 300s;
/// Evictions pause when at least this percentage of the clusters, and at least `k_pause_count` of
/// them, are not Ready. They also pause when no cluster is Ready.
constexpr std::int64_t k_pause_percent = 55;
constexpr std::int64_t k_pause_count = 3;
/// How long a recovered cluster still counts as not Ready for the pause. This process sees its own
/// write of `Ready=True` at once, but sees an agent's `Ready=False` only when the informer delivers
/// it. So a recovery counts only once it is older than any informer's lag.
constexpr Duration k_return_time = 15s;
/// A cluster that becomes Ready this soon after its Cluster was created is new, and has not
/// recovered from an outage.
constexpr Duration k_first_report_time = 10s;
/// How long application failover avoids a cluster where the workload has failed. The cluster is
/// avoided for longer if the workload is still not healthy on all of its targets.
constexpr Duration k_failure_memory = 10min;

using Tasks = std::vector<EvictionTask>;

/// The time until which a Ready cluster still counts as not Ready for the pause.
Time end_of_return(const Cluster& cluster) {
  const Time since = cluster.ready.value_or(Condition()).since;
  return since > cluster.object.meta().created + k_first_report_time ? since + k_return_time
                                                                     : Time();
}

/// Whether the evicted cluster must be stored in `failed_at`. A task normally keeps the workload
/// from returning to the cluster, but these tasks can end before any copy is healthy: a task under
/// `Directly`, and the task of an Ingress, a Service or a PodDisruptionBudget, such as a Service
/// that has no address on any cluster.
bool is_remembered_failure(const Situation& situation, const EvictionTask& task) {
  const std::string& kind = situation.binding.resource.kind;
  return task.reason == k_application_reason &&
         (task.purge_mode == PurgeMode::directly || kind == "Ingress" || kind == "Service" ||
          kind == "PodDisruptionBudget");
}

/// How long the placement tolerates the taint. Returns `nullopt` if the taint never evicts.
std::optional<Duration> patience_with(const Taint& taint, const Placement& placement,
                                      const Settings& settings) {
  const bool is_ours = settings.failover_eviction_timeout &&
                       (taint.key == k_not_ready_taint || taint.key == k_unreachable_taint);
  if (taint.effect != "NoExecute") {
    return std::nullopt;
  }
  for (const Toleration& toleration : placement.tolerations) {
    if (toleration.tolerates(taint)) {
      return toleration.limit;
    }
  }
  return is_ours ? k_default_toleration : 0s;
}

EvictionTask taint_task(const Situation& situation, const Target& target) {
  const Json& failover = at(situation.binding.object.json(), "spec.failover.cluster");
  return {.cluster = target.name,
          .replicas = target.replicas,
          .purge_mode = has(failover, "") ? read_purge_mode(text_at(failover, "purgeMode"))
                                          : situation.settings.no_execute_purge_mode,
          .reason = k_taint_reason,
          .message = "it has a NoExecute taint that is not tolerated",
          .producer = "TaintManager"};
}

EvictionTask application_task(const Json& failover, const Target& target) {
  EvictionTask task{.cluster = target.name,
                    .replicas = target.replicas,
                    .purge_mode = read_purge_mode(text_at(failover, "purgeMode")),
                    .reason = k_application_reason,
                    .message = "the copy there has been unhealthy for too long",
                    .producer = "ApplicationFailover"};
  if (has(failover, "gracePeriodSeconds")) {
    task.grace_period = seconds_at(failover, "gracePeriodSeconds");
  }
  return task;
}

/// The evictions that are due now. Also updates `layout.unhealthy_since`, and sets the requeue time
/// for the evictions that will be due later.
Tasks due_tasks(const Situation& situation, Layout& layout, Ruling& ruling) {
  const Json& application = at(situation.binding.object.json(), "spec.failover.application");
  const auto has_come = [&](std::optional<Time> time) {
    if (time && *time > situation.now) {
      ruling.revisit_at(*time);
    }
    return time && *time <= situation.now;
  };
  Tasks due;
  layout.unhealthy_since.clear();
  for (const Target& target : layout.targets) {
    const Cluster* cluster = find_cluster(situation.fleet, target.name);
    if (cluster == nullptr || situation.job.is_finished ||
        kubeio::contains(situation.job.finished_on, target.name)) {
      continue;
    }
    std::optional<Time> gives_up;
    // The last health that was reported from a cluster that is not Ready may be out of date.
    if (has(application, "") && cluster->is_ready() &&
        situation.binding.health_in(target.name) == Health::unhealthy) {
      const auto& known = situation.layout.unhealthy_since;
      const Time since = known.contains(target.name) ? known.at(target.name) : situation.now;
      layout.unhealthy_since[target.name] = since;
      gives_up = since + seconds_at(application, "decisionConditions.tolerationSeconds");
    }
    if (has_come(eviction_time(*cluster, situation.demand.placement, situation.settings))) {
      due.push_back(taint_task(situation, target));
    } else if (has_come(gives_up)) {
      due.push_back(application_task(application, target));
    }
  }
  return due;
}

/// Removes the entries of `failed_at` that have expired, provided that every target is healthy.
void forget_failures(const Situation& situation, Layout& layout, Ruling& ruling) {
  const auto is_healthy = [&](const Target& target) {
    return situation.binding.health_in(target.name) == Health::healthy;
  };
  if (layout.failed_at.empty() ||
      !std::all_of(layout.targets.begin(), layout.targets.end(), is_healthy)) {
    return;
  }
  std::erase_if(layout.failed_at, [&](const auto& failure) {
    return failure.second + k_failure_memory <= situation.now;
  });
  for (const auto& [cluster, time] : layout.failed_at) {
    ruling.revisit_at(time + k_failure_memory);
  }
}

void add_eviction(const Situation& situation, EvictionTask task, Ruling& ruling) {
  const Guards& guards = situation.settings.guards;
  if (situation.is_data && task.purge_mode == PurgeMode::directly) {
    task.purge_mode = PurgeMode::gracefully;
  }
  const bool is_directly = task.purge_mode == PurgeMode::directly;
  if (task.purge_mode == PurgeMode::never || guards.judges_return_afresh ||
      (guards.make_before_break && !is_directly)) {
    task.suppress_deletion = true;
  }
  task.created = situation.now;
  ruling.events.push_back(
      {"Evicting", fmt::format("evicting from {}: {}", task.cluster, task.message), true});
  ruling.next->forget_eviction(task.cluster);
  ruling.next->unhealthy_since.erase(task.cluster);
  if (is_remembered_failure(situation, task) && !follows_karmada(guards)) {
    ruling.next->failed_at[task.cluster] = situation.now;
  }
  ruling.next->evictions.push_back({std::move(task), situation.layout.targets});
}

/// Evicts from all clusters of `attempt` together, if the scheduler then finds replacements.
/// Returns whether it has done so.
bool try_evicting(const Situation& situation, const Tasks& attempt, const Tasks& due,
                  Ruling& ruling) {
  const Guards& guards = situation.settings.guards;
  Demand demand = situation.demand;
  demand.fresh = false;
  demand.evicting = true;
  for (const EvictionTask& task : attempt) {
    demand.barred.push_back(task.cluster);
  }
  // Application failover avoids a cluster whose copy is only waiting to be deleted after a
  // cancelled eviction, because the rest of the application may already have left that cluster.
  for (const EvictionTask& task : situation.binding.evictions) {
    if (task.reason == k_cancelled_reason && attempt.front().reason == k_application_reason) {
      demand.barred.push_back(task.cluster);
    }
  }
  // Avoid the clusters where the workload has already failed. Otherwise a workload that fails
  // everywhere would move back and forth for ever, and be deleted each time.
  const auto is_remembered = [&](const EvictionTask& task) {
    return is_remembered_failure(situation, task);
  };
  for (const auto& [cluster, time] : situation.layout.failed_at) {
    if (std::all_of(attempt.begin(), attempt.end(), is_remembered) &&
        find_target(demand.current, cluster) == nullptr) {
      demand.barred.push_back(cluster);
    }
  }
  const Schedule result = schedule(demand, situation.fleet, guards);
  const auto takers = replacements(demand, demand.current, result.targets);
  if (guards.needs_destination &&
      (!result.succeeded() || takers.empty() || !are_ready(situation.fleet, takers))) {
    return false;
  }
  if (objection_to_move(situation.job, demand, result.targets)) {
    return false;
  }
  ruling.next = situation.layout;
  ruling.next->targets = result.targets;
  ruling.next->affinity = result.affinity;
  for (const Target& target : demand.current) {
    if (find_target(result.targets, target.name) != nullptr) {
      continue;
    }
    const auto task = std::find_if(due.begin(), due.end(),
                                   [&](const auto& one) { return one.cluster == target.name; });
    const EvictionTask displaced{.cluster = target.name,
                                 .replicas = target.replicas,
                                 .purge_mode = attempt.front().purge_mode,
                                 .reason = k_displaced_reason,
                                 .message = "the workload fits only if all of it moves",
                                 .producer = attempt.front().producer};
    if (task != due.end() || !follows_karmada(guards)) {
      add_eviction(situation, task != due.end() ? *task : displaced, ruling);
    }
  }
  return true;
}

}  // namespace

Ruling start_evictions(const Situation& situation) {
  Ruling ruling;
  Layout layout = situation.layout;
  const Tasks due = due_tasks(situation, layout, ruling);
  forget_failures(situation, layout, ruling);
  if (layout.unhealthy_since != situation.layout.unhealthy_since ||
      layout.failed_at != situation.layout.failed_at) {
    ruling.next = std::move(layout);
    return ruling;
  }
  if (due.empty()) {
    return ruling;
  }
  const auto [is_paused, revisit] =
      eviction_pause(situation.fleet, situation.settings.guards, situation.now);
  if (revisit) {
    ruling.revisit_at(*revisit);
  }
  const auto evicts_alone = [&](const EvictionTask& task) {
    return try_evicting(situation, {task}, due, ruling);
  };
  // Try one cluster at a time first, so that each gets its own replacement. Then try them all
  // together, for a placement that can only leave a group of clusters as a whole.
  if (!is_paused && (std::any_of(due.begin(), due.end(), evicts_alone) ||
                     (due.size() > 1 && try_evicting(situation, due, due, ruling)))) {
    return ruling;
  }
  for (const EvictionTask& task : due) {
    ruling.holds.push_back({is_paused ? "TooManyUnready" : "NoDestination",
                            fmt::format("the copy stays on {} although an eviction is due ({}): {}",
                                        task.cluster, task.message,
                                        is_paused ? "too many clusters are unready"
                                                  : "no other cluster can replace it")});
  }
  return ruling;
}

std::optional<Time> eviction_time(const Cluster& cluster, const Placement& placement,
                                  const Settings& settings) {
  std::optional<Time> earliest;
  const bool is_on = settings.failover || !settings.guards.health_moves_nothing;
  if (!is_on || !settings.taint_manager || !settings.no_execute_taint_eviction) {
    return earliest;
  }
  for (const Taint& taint : cluster.taints) {
    const auto patience = patience_with(taint, placement, settings);
    if (patience && (taint.added || *patience == 0s)) {
      const Time time = *patience == 0s ? Time() : *taint.added + *patience;
      earliest = std::min(earliest.value_or(time), time);
    }
  }
  return earliest;
}

Pause eviction_pause(const Fleet& fleet, const Guards& guards, Time now) {
  const std::int64_t size = std::ssize(fleet);
  std::int64_t unready = 0;
  std::int64_t returning = 0;
  std::optional<Time> first_settled;
  for (const Cluster& cluster : fleet) {
    if (!cluster.is_ready()) {
      ++unready;
    } else if (const auto settled = end_of_return(cluster); settled > now) {
      ++returning;
      first_settled = std::min(first_settled.value_or(settled), settled);
    }
  }
  const std::int64_t doubtful = unready + returning;
  const bool are_most = doubtful >= k_pause_count && doubtful * 100 >= k_pause_percent * size;
  if (!guards.pauses_when_most_are_dead || (unready < size && !are_most)) {
    return {};
  }
  return {true, first_settled};
}

std::vector<std::string> replacements(const Demand& demand, const std::vector<Target>& before,
                                      const std::vector<Target>& after) {
  std::vector<std::string> gainers;
  std::vector<std::string> all;
  for (const Target& target : after) {
    const Target* old = find_target(before, target.name);
    if (old == nullptr || (demand.is_divided() && target.replicas > old->replicas)) {
      gainers.push_back(target.name);
    }
    all.push_back(target.name);
  }
  if (!demand.is_divided()) {
    return gainers;
  }
  if (total_replicas(after) < std::min(demand.replicas, total_replicas(before))) {
    return {};
  }
  // If no cluster has gained replicas, the workload was scaled down to what the remaining clusters
  // already ran, so they all count as replacements.
  return gainers.empty() ? all : gainers;
}

bool are_ready(const Fleet& fleet, const std::vector<std::string>& clusters) {
  return std::all_of(clusters.begin(), clusters.end(), [&](const std::string& name) {
    const Cluster* cluster = find_cluster(fleet, name);
    return cluster != nullptr && cluster->is_ready();
  });
}

}  // namespace core
