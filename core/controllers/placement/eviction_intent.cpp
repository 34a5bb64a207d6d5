#include "core/controllers/placement/eviction_intent.hpp"

#include <algorithm>

#include "core/controllers/placement/binding_state.hpp"
#include "core/removal/requested.hpp"

namespace core {

std::vector<TargetCluster> targets_before(const Binding& binding, const Eviction& eviction) {
  if (eviction.before) {
    return *eviction.before;
  }
  const ScheduleRequest schedule_request = read_schedule_request(binding, {});
  std::vector<TargetCluster> before{{eviction.task.cluster, schedule_request.replicas}};
  for (const Json* task : items_at(binding.object.json(), "spec.gracefulEvictionTasks")) {
    if (text_at(*task, "fromCluster") == eviction.task.cluster && !schedule_request.is_divided()) {
      for (const std::string& name : kubeio::texts_at(*task, k_clusters_before_field)) {
        if (name != eviction.task.cluster) {
          before.push_back({name});
        }
      }
    }
  }
  return before;
}

removal::Move move_since(const Binding& binding, const std::vector<TargetCluster>& before,
                         const EvictionTask& task) {
  const ScheduleRequest schedule_request = read_schedule_request(binding, {});
  removal::Move move{.replacements = replacements(schedule_request, before, binding.clusters),
                     .replicas = task.replicas};
  if (move.replacements.empty() && !schedule_request.is_divided()) {
    move.needs_only_one = true;
    move.replacements = target_names(binding.clusters);
  }
  return move;
}

removal::Intent stored_intent(const Binding& binding, const std::string& member) {
  using Kind = removal::Intent::Kind;
  const BindingTargets binding_targets = read_binding_targets(binding);
  const Eviction* eviction = binding_targets.eviction_from(member);
  if (binding.object.is_terminating()) {
    return {Kind::unwanted, binding};
  }
  if (binding.is_target(member)) {
    return {Kind::stays, binding};
  }
  if (eviction == nullptr && binding.destination(member) == nullptr) {
    return {removal::judge_bound_work(binding, member).allows() ? Kind::unwanted : Kind::stays,
            binding};
  }
  if (eviction == nullptr || is_dependency_task(eviction->task) ||
      eviction->task.reason == k_cancelled_reason) {
    return {Kind::moves, binding, {.waives_replacement = true}};
  }
  const EvictionTask& task = eviction->task;
  if (removal::judge_confirmed_eviction(task).allows()) {
    return {Kind::unwanted, binding};
  }
  if (task.purge_mode == PurgeMode::never && task.reason != k_volume_kept_reason) {
    return {Kind::stays, binding};
  }
  removal::Move move = move_since(binding, targets_before(binding, *eviction), task);
  move.waives_replacement =
      task.purge_mode == PurgeMode::directly || task.reason == k_replacement_started_reason;
  return {Kind::moves, binding, std::move(move)};
}

removal::Assessor stored_assessor(View& view, const Cluster& member,
                                  const removal::Options& options) {
  return {view, member, options,
          [name = member.name](const Binding& binding) { return stored_intent(binding, name); }};
}

Binding with_binding_targets(const Binding& binding, const BindingTargets& binding_targets) {
  Json json = binding.object.json();
  write_binding_targets(json, binding_targets);
  return read_binding(Object(std::move(json)));
}

EvictionTask cancelled_task(const std::string& cluster, Time now) {
  return {.cluster = cluster,
          .reason = k_cancelled_reason,
          .message = "the copy there was a replacement, and the eviction has been cancelled",
          .producer = "TaintManager",
          .suppress_deletion = true,
          .created = now};
}

Required<bool> has_needless_task(View& view, const Binding& binding, const std::string& cluster) {
  const EvictionTask* task = binding.eviction_from(cluster);
  if (task == nullptr || task->reason != k_cancelled_reason) {
    return false;
  }
  for (const BindingSnapshot& requirer : binding.required_by) {
    const auto parent = find_target(requirer.clusters, cluster) != nullptr
                            ? view.get(k_control_plane, requirer.ref(), ReadMode::watch_all)
                            : Absent();
    if (parent.is_unknown()) {
      return parent.unknown();
    }
    if (parent.is_present() && !parent->is_terminating()) {
      const Binding workload = read_binding(*parent);
      if (workload.evictions.empty() && workload.is_target(cluster)) {
        return true;
      }
    }
  }
  return false;
}

Plan keep_dependency(const Binding& dependency, const std::vector<std::string>& clusters,
                     EvictionTask task) {
  std::vector<EvictionTask> tasks;
  for (const std::string& cluster : clusters) {
    task.cluster = cluster;
    tasks.push_back(task);
  }
  return keep_dependency(dependency, tasks);
}

Plan keep_dependency(const Binding& dependency, const std::vector<EvictionTask>& tasks) {
  BindingTargets binding_targets = read_binding_targets(dependency);
  for (const EvictionTask& task : tasks) {
    if (!binding_targets.has_target_or_task(task.cluster) && !dependency.object.is_terminating()) {
      binding_targets.evictions.push_back({task});
    }
  }
  if (binding_targets.evictions.size() == dependency.evictions.size()) {
    return {};
  }
  return patch_binding_targets(
      dependency, binding_targets,
      "the dependency must stay on the cluster as long as the workload that needs it");
}

Required<BindingTargets> keep_replacements(View& view, const BindingState& state,
                                           BindingTargets restored_targets) {
  const removal::Intent intent{removal::Intent::Kind::moves,
                               with_binding_targets(state.binding, restored_targets),
                               {.waives_replacement = true}};
  for (const TargetCluster& target : state.binding_targets.targets) {
    const Cluster* cluster = find_cluster(state.fleet, target.name);
    const bool has_work = std::any_of(
        state.works.begin(), state.works.end(),
        [&](const WorkSummary& work) { return work.cluster == target.name && !work.terminating; });
    if (restored_targets.is_target(target.name) || cluster == nullptr || !has_work) {
      continue;
    }
    const auto verdict =
        stored_assessor(view, *cluster, {.guards = state.settings.guards}).judge(intent);
    if (verdict.is_unknown()) {
      return verdict.unknown();
    }
    if (!verdict->allows()) {
      restored_targets.forget_eviction(target.name);
      restored_targets.evictions.push_back(
          {cancelled_task(target.name, state.now), state.binding_targets.targets});
    }
  }
  return restored_targets;
}

}  // namespace core
