#include "core/controllers/placement/eviction_rollback.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace core {
namespace {

/// The first affinity that matches all of the targets or, if there is none, the first that matches
/// `cluster`.
const ClusterAffinity* affinity_for(const BindingState& state,
                                    const std::vector<TargetCluster>& targets,
                                    const std::string& cluster) {
  const auto& affinities = state.schedule_request.placement.affinities;
  for (const auto& covered : {targets, std::vector<TargetCluster>{{cluster}}}) {
    for (const ClusterAffinity& affinity : affinities) {
      if (std::all_of(covered.begin(), covered.end(), [&](const TargetCluster& target) {
            const Cluster* one = find_cluster(state.fleet, target.name);
            return one == nullptr || affinity.matches(*one);
          })) {
        return &affinity;
      }
    }
  }
  return nullptr;
}

/// Runs the scheduler on the proposal, and returns the result if `cluster` is still a target in it.
std::optional<BindingTargets> rescheduled(const BindingState& state, BindingTargets proposal,
                                          const std::string& cluster) {
  std::sort(proposal.targets.begin(), proposal.targets.end());
  const ClusterAffinity* affinity = affinity_for(state, proposal.targets, cluster);
  if (affinity == nullptr) {
    return std::nullopt;
  }
  proposal.affinity = affinity->name;
  if (state.is_scheduled_here) {
    ScheduleRequest schedule_request = state.schedule_request;
    schedule_request.current = proposal.targets;
    schedule_request.affinity = proposal.affinity;
    schedule_request.fresh = false;
    schedule_request.evicting = true;
    std::erase_if(schedule_request.excluded_clusters,
                  [&](const std::string& name) { return proposal.eviction_from(name) == nullptr; });
    Schedule result = state.schedule(schedule_request);
    proposal.targets = std::move(result.targets);
    proposal.affinity = std::move(result.affinity);
  }
  return proposal.is_target(cluster) ? std::optional(proposal) : std::nullopt;
}

/// Takes back the replicas that the replacements were given, or drops the replacements of a
/// workload that is not divided. Clusters whose copy is not healthy lose theirs first.
void take_back(const BindingState& state, const std::vector<TargetCluster>& before,
               std::vector<TargetCluster>& targets) {
  std::stable_partition(targets.begin(), targets.end(), [&](const TargetCluster& target) {
    return state.binding.health_in(target.name) != Health::healthy;
  });
  const bool is_divided = state.schedule_request.is_divided();
  std::int64_t excess = is_divided ? total_replicas(targets) - state.schedule_request.replicas
                                   : std::ssize(targets) - std::ssize(before);
  std::vector<TargetCluster> kept;
  for (TargetCluster target : targets) {
    const TargetCluster* old = find_target(before, target.name);
    if (is_divided) {
      const std::int64_t had = old != nullptr ? std::max<std::int64_t>(old->replicas, 1) : 0;
      const std::int64_t gained = target.replicas - had;
      const std::int64_t taken = std::max<std::int64_t>(std::min(gained, excess), 0);
      target.replicas -= taken;
      excess -= taken;
      if (target.replicas > 0) {
        kept.push_back(target);
      }
    } else if (old == nullptr && excess > 0) {
      --excess;
    } else {
      kept.push_back(target);
    }
  }
  targets = std::move(kept);
}

/// Records `restored` as an earlier target of `pending`, an eviction that began while `restored`
/// was itself evicted. Otherwise a rollback of `pending` would give up `restored` as a mere
/// replacement. The entry has no replicas, so that the copy on `restored` must still be healthy
/// before `pending` is completed.
void count_as_earlier_target(const ScheduleRequest& schedule_request, const std::string& restored,
                             Eviction& pending) {
  if (pending.task.reason != k_taint_reason || !pending.before ||
      find_target(*pending.before, restored) != nullptr) {
    return;
  }
  // Each of the other earlier targets keeps at least one replica.
  const std::int64_t most = schedule_request.replicas - std::ssize(*pending.before);
  if (schedule_request.is_divided() && most > 0) {
    pending.before->push_back({restored, 0});
    pending.task.replicas = std::min(pending.task.replicas, most);
  }
}

}  // namespace

std::optional<BindingTargets> restored_targets(const BindingState& state,
                                               const Eviction& eviction) {
  const std::vector<TargetCluster> before = eviction.before.value_or(std::vector<TargetCluster>());
  BindingTargets proposal = state.binding_targets;
  for (const Eviction& other : state.binding_targets.evictions) {
    const EvictionTask& task = other.task;
    const bool was_displaced = task.reason == k_displaced_reason && other.before == eviction.before;
    if (task.cluster == eviction.task.cluster ||
        (was_displaced && affinity_for(state, {{task.cluster}}, task.cluster) != nullptr)) {
      // A task that was reconstructed from a Work has no replicas if an override set them to zero.
      const TargetCluster* old = find_target(before, task.cluster);
      proposal.targets.push_back(
          task.replicas == 0 && old != nullptr ? *old : TargetCluster{task.cluster, task.replicas});
      proposal.forget_eviction(task.cluster);
    }
  }
  take_back(state, before, proposal.targets);
  auto next = rescheduled(state, std::move(proposal), eviction.task.cluster);
  const auto stays = [&](const std::string& cluster) { return next->is_target(cluster); };
  if (!next || !std::all_of(state.job.finished_on.begin(), state.job.finished_on.end(), stays)) {
    return std::nullopt;
  }
  // A displaced cluster that gets no replicas back keeps its eviction task, and so keeps its copy.
  for (const Eviction& other : state.binding_targets.evictions) {
    if (!next->has_target_or_task(other.task.cluster)) {
      next->evictions.push_back(other);
    }
  }
  for (Eviction& pending : next->evictions) {
    count_as_earlier_target(state.schedule_request, eviction.task.cluster, pending);
  }
  return next;
}

std::optional<BindingTargets> with_cluster_restored(const BindingState& state,
                                                    const std::string& cluster,
                                                    std::int64_t replicas) {
  const BindingTargets& binding_targets = state.binding_targets;
  const ScheduleRequest& schedule_request = state.schedule_request;
  const std::int64_t missing = schedule_request.replicas - total_replicas(binding_targets.targets);
  if (schedule_request.is_divided() && missing <= 0) {
    return std::nullopt;
  }
  BindingTargets proposal = binding_targets;
  proposal.forget_eviction(cluster);
  const std::int64_t share = replicas > 0 ? std::min(replicas, missing) : missing;
  proposal.targets.push_back(
      {cluster, schedule_request.is_divided() ? share : schedule_request.replicas});
  auto next = rescheduled(state, std::move(proposal), cluster);
  const bool keeps_all = next && target_names(binding_targets.targets, next->targets).empty();
  return keeps_all ? next : std::nullopt;
}

FailoverDecision restore_terminating_works(const BindingState& state) {
  if (!state.settings.guards.reassesses_on_recovery) {
    return {};
  }
  for (const WorkSummary& work : state.works) {
    const Cluster* cluster = find_cluster(state.fleet, work.cluster);
    if (!work.terminating || cluster == nullptr || cluster->is_ready() ||
        state.binding_targets.has_target_or_task(work.cluster)) {
      continue;
    }
    if (const auto next = with_cluster_restored(state, work.cluster, work.replicas)) {
      return {.next = next,
              .events = {{"Rescued", fmt::format("the copy on {} was marked for deletion, but is "
                                                 "still wanted and has no replacement",
                                                 work.cluster)}}};
    }
  }
  return {};
}

}  // namespace core
