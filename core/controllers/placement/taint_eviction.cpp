#include <algorithm>

#include <fmt/core.h>

#include "core/controllers/placement/failover.hpp"

// Starts evictions, for NoExecute taints and for application failover. The counterparts are
// Karmada's taint manager and application failover controller.
namespace core {
namespace {

using kubeio::has;

constexpr Duration k_default_toleration = 300s;
/// Evictions pause when at least this percentage of the clusters, and at least `k_pause_count` of
/// them, are not Ready. They also pause when no cluster is Ready.
constexpr std::int64_t k_pause_percent = 55;
constexpr std::int64_t k_pause_count = 3;
/// How long a recovered cluster still counts as not Ready for the pause. This process sees its own
/// write of `Ready=True` at once, but sees an agent's `Ready=False` only when the informer delivers
/// it. So a recovery counts only once it is older than any informer's lag.
constexpr Duration k_recovery_time = 15s;
/// A cluster that becomes Ready this soon after its Cluster was created is new, and has not
/// recovered from an outage.
constexpr Duration k_first_report_time = 10s;
/// How long application failover avoids a cluster where the workload has failed. The cluster is
/// avoided for longer if the workload is still not healthy on all of its targets.
constexpr Duration k_failure_memory = 10min;

using Tasks = std::vector<EvictionTask>;

/// The time until which a Ready cluster still counts as not Ready for the pause.
Time end_of_recovery(const Cluster& cluster) {
  const Time since = cluster.ready.value_or(Condition()).since;
  return since > cluster.object.meta().created + k_first_report_time ? since + k_recovery_time
                                                                     : Time();
}

/// Whether the evicted cluster must be stored in `failed_at`. A task normally keeps the workload
/// from returning to the cluster, but these tasks can end before any copy is healthy: a task under
/// `Directly`, and the task of an Ingress, a Service or a PodDisruptionBudget, such as a Service
/// that has no address on any cluster.
bool is_remembered_failure(const BindingState& state, const EvictionTask& task) {
  const std::string& kind = state.binding.resource.kind;
  return task.reason == k_application_reason &&
         (task.purge_mode == PurgeMode::directly || kind == "Ingress" || kind == "Service" ||
          kind == "PodDisruptionBudget");
}

/// How long the placement tolerates the taint. Returns `nullopt` if the taint never evicts.
std::optional<Duration> toleration_period(const Taint& taint, const Placement& placement,
                                          const Settings& settings) {
  if (taint.effect != "NoExecute") {
    return std::nullopt;
  }
  for (const Toleration& toleration : placement.tolerations) {
    if (toleration.tolerates(taint)) {
      return toleration.limit;
    }
  }
  const bool is_ours = settings.failover_eviction_timeout && taint.is_for_health();
  return is_ours ? k_default_toleration : 0s;
}

EvictionTask taint_task(const BindingState& state, const TargetCluster& target) {
  const Json& failover = at(state.binding.object.json(), "spec.failover.cluster");
  return {.cluster = target.name,
          .replicas = target.replicas,
          .purge_mode = has(failover, "") ? read_purge_mode(text_at(failover, "purgeMode"))
                                          : state.settings.no_execute_purge_mode,
          .reason = k_taint_reason,
          .message = "it has a NoExecute taint that is not tolerated",
          .producer = "TaintManager"};
}

EvictionTask application_task(const Json& failover, const TargetCluster& target) {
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

/// The evictions that are due now. Also updates `unhealthy_since`, and sets the requeue time
/// for the evictions that will be due later.
Tasks due_tasks(const BindingState& state, BindingTargets& binding_targets,
                FailoverDecision& decision) {
  const Json& application = at(state.binding.object.json(), "spec.failover.application");
  const auto is_due = [&](std::optional<Time> time) {
    if (time && *time > state.now) {
      decision.requeue_by(time);
    }
    return time && *time <= state.now;
  };
  Tasks due;
  binding_targets.unhealthy_since.clear();
  for (const TargetCluster& target : binding_targets.targets) {
    const Cluster* cluster = find_cluster(state.fleet, target.name);
    if (cluster == nullptr || state.job.is_finished_on(target.name)) {
      continue;
    }
    std::optional<Time> unhealthy_deadline;
    // The last health that was reported from a cluster that is not Ready may be out of date.
    if (has(application, "") && cluster->is_ready() &&
        state.binding.health_in(target.name) == Health::unhealthy) {
      const auto& known = state.binding_targets.unhealthy_since;
      const Time since = known.contains(target.name) ? known.at(target.name) : state.now;
      binding_targets.unhealthy_since[target.name] = since;
      unhealthy_deadline = since + seconds_at(application, "decisionConditions.tolerationSeconds");
    }
    if (is_due(eviction_time(*cluster, state.schedule_request.placement, state.settings))) {
      due.push_back(taint_task(state, target));
    } else if (is_due(unhealthy_deadline)) {
      due.push_back(application_task(application, target));
    }
  }
  return due;
}

/// Removes the entries of `failed_at` that have expired, provided that every target is healthy.
void forget_failures(const BindingState& state, BindingTargets& binding_targets,
                     FailoverDecision& decision) {
  if (binding_targets.failed_at.empty() || !state.are_targets_healthy()) {
    return;
  }
  std::erase_if(binding_targets.failed_at, [&](const auto& failure) {
    return failure.second + k_failure_memory <= state.now;
  });
  for (const auto& [cluster, time] : binding_targets.failed_at) {
    decision.requeue_by(time + k_failure_memory);
  }
}

void add_eviction(const BindingState& state, EvictionTask task, FailoverDecision& decision) {
  const Guards& guards = state.settings.guards;
  if (state.is_data && task.purge_mode == PurgeMode::directly) {
    task.purge_mode = PurgeMode::gracefully;
  }
  const bool is_directly = task.purge_mode == PurgeMode::directly;
  if (task.purge_mode == PurgeMode::never || guards.reassesses_on_recovery ||
      (guards.make_before_break && !is_directly)) {
    task.suppress_deletion = true;
  }
  task.created = state.now;
  decision.events.push_back(
      {"Evicting", fmt::format("evicting from {}: {}", task.cluster, task.message), true});
  decision.next->forget_eviction(task.cluster);
  decision.next->unhealthy_since.erase(task.cluster);
  if (is_remembered_failure(state, task) && !follows_karmada(guards)) {
    decision.next->failed_at[task.cluster] = state.now;
  }
  decision.next->evictions.push_back({std::move(task), state.binding_targets.targets});
}

/// Evicts from all clusters of `attempt` together, if the scheduler then finds replacements.
/// Returns whether it has done so.
bool try_evicting(const BindingState& state, const Tasks& attempt, const Tasks& due,
                  FailoverDecision& decision) {
  const Guards& guards = state.settings.guards;
  ScheduleRequest schedule_request = state.schedule_request;
  schedule_request.fresh = false;
  schedule_request.evicting = true;
  for (const EvictionTask& task : attempt) {
    schedule_request.excluded_clusters.push_back(task.cluster);
  }
  // Application failover avoids a cluster whose copy is only waiting to be deleted after a
  // cancelled eviction, because the rest of the application may already have left that cluster.
  for (const EvictionTask& task : state.binding.evictions) {
    if (task.reason == k_cancelled_reason && attempt.front().reason == k_application_reason) {
      schedule_request.excluded_clusters.push_back(task.cluster);
    }
  }
  // Avoid the clusters where the workload has already failed. Otherwise a workload that fails
  // everywhere would move back and forth for ever, and be deleted each time.
  const auto is_remembered = [&](const EvictionTask& task) {
    return is_remembered_failure(state, task);
  };
  for (const auto& [cluster, time] : state.binding_targets.failed_at) {
    if (std::all_of(attempt.begin(), attempt.end(), is_remembered) &&
        find_target(schedule_request.current, cluster) == nullptr) {
      schedule_request.excluded_clusters.push_back(cluster);
    }
  }
  const Schedule result = state.schedule(schedule_request);
  const auto replacement_names =
      replacements(schedule_request, schedule_request.current, result.targets);
  const bool has_destination =
      result.succeeded() && !replacement_names.empty() && are_ready(state.fleet, replacement_names);
  if ((guards.needs_destination && !has_destination) ||
      why_job_cannot_move(state.job, schedule_request, result.targets)) {
    return false;
  }
  decision.next = state.binding_targets;
  decision.next->targets = result.targets;
  decision.next->affinity = result.affinity;
  for (const TargetCluster& target : schedule_request.current) {
    if (decision.next->is_target(target.name)) {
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
      add_eviction(state, task != due.end() ? *task : displaced, decision);
    }
  }
  return true;
}

}  // namespace

FailoverDecision start_evictions(const BindingState& state) {
  FailoverDecision decision;
  BindingTargets binding_targets = state.binding_targets;
  const Tasks due = due_tasks(state, binding_targets, decision);
  forget_failures(state, binding_targets, decision);
  if (binding_targets.unhealthy_since != state.binding_targets.unhealthy_since ||
      binding_targets.failed_at != state.binding_targets.failed_at) {
    decision.next = std::move(binding_targets);
    return decision;
  }
  if (due.empty()) {
    return decision;
  }
  const auto [is_paused, requeue_at] =
      eviction_pause(state.fleet, state.settings.guards, state.now);
  decision.requeue_by(requeue_at);
  const auto evicts_alone = [&](const EvictionTask& task) {
    return try_evicting(state, {task}, due, decision);
  };
  // Try one cluster at a time first, so that each gets its own replacement. Then try them all
  // together, for a placement that can only leave a group of clusters as a whole.
  if (!is_paused && (std::any_of(due.begin(), due.end(), evicts_alone) ||
                     (due.size() > 1 && try_evicting(state, due, due, decision)))) {
    return decision;
  }
  for (const EvictionTask& task : due) {
    decision.holds.push_back(
        {is_paused ? hold_reasons::k_too_many_unready : hold_reasons::k_no_destination,
         fmt::format(
             "the copy stays on {} although an eviction is due ({}): {}", task.cluster,
             task.message,
             is_paused ? "too many clusters are unready" : "no other cluster can replace it")});
  }
  return decision;
}

std::optional<Time> eviction_time(const Cluster& cluster, const Placement& placement,
                                  const Settings& settings) {
  std::optional<Time> earliest;
  if (!settings.fails_over() || !settings.taint_manager || !settings.no_execute_taint_eviction) {
    return earliest;
  }
  for (const Taint& taint : cluster.taints) {
    const auto tolerated_for = toleration_period(taint, placement, settings);
    if (tolerated_for && (taint.added || *tolerated_for == 0s)) {
      const Time time = *tolerated_for == 0s ? Time() : *taint.added + *tolerated_for;
      earliest = std::min(earliest.value_or(time), time);
    }
  }
  return earliest;
}

EvictionPause eviction_pause(const Fleet& fleet, const Guards& guards, Time now) {
  const std::int64_t size = std::ssize(fleet);
  std::int64_t unready = 0;
  std::int64_t returning = 0;
  std::optional<Time> first_settled;
  for (const Cluster& cluster : fleet) {
    if (!cluster.is_ready()) {
      ++unready;
    } else if (const auto settled = end_of_recovery(cluster); settled > now) {
      ++returning;
      first_settled = std::min(first_settled.value_or(settled), settled);
    }
  }
  const std::int64_t unready_or_recovering = unready + returning;
  const bool are_most = unready_or_recovering >= k_pause_count &&
                        unready_or_recovering * 100 >= k_pause_percent * size;
  if (!guards.pauses_when_most_are_unready || (unready < size && !are_most)) {
    return {};
  }
  return {true, first_settled};
}

std::vector<std::string> replacements(const ScheduleRequest& schedule_request,
                                      const std::vector<TargetCluster>& before,
                                      const std::vector<TargetCluster>& after) {
  std::vector<std::string> gainers;
  for (const TargetCluster& target : after) {
    const TargetCluster* old = find_target(before, target.name);
    if (old == nullptr || (schedule_request.is_divided() && target.replicas > old->replicas)) {
      gainers.push_back(target.name);
    }
  }
  if (!schedule_request.is_divided()) {
    return gainers;
  }
  if (total_replicas(after) < std::min(schedule_request.replicas, total_replicas(before))) {
    return {};
  }
  // If no cluster has gained replicas, the workload was scaled down to what the remaining clusters
  // already ran, so they all count as replacements.
  return gainers.empty() ? target_names(after) : gainers;
}

bool are_ready(const Fleet& fleet, const std::vector<std::string>& clusters) {
  return std::all_of(clusters.begin(), clusters.end(), [&](const std::string& name) {
    const Cluster* cluster = find_cluster(fleet, name);
    return cluster != nullptr && cluster->is_ready();
  });
}

bool matches_all(const ClusterAffinity& affinity, const Fleet& fleet,
                 const std::vector<TargetCluster>& targets) {
  return std::all_of(targets.begin(), targets.end(), [&](const TargetCluster& target) {
    const Cluster* cluster = find_cluster(fleet, target.name);
    return cluster != nullptr && affinity.matches(*cluster);
  });
}

}  // namespace core
