#include "core/controllers/placement/eviction_intent.hpp"

#include <algorithm>

#include "core/api/kinds.hpp"
#include "core/controllers/placement/binding_state.hpp"
#include "core/helper/object_edit.hpp"
#include "core/removal/requested.hpp"

namespace core {

std::vector<Target> targets_before(const Binding& binding, const Eviction& eviction) {
  if (eviction.before) {
    return *eviction.before;
  }
  const Demand demand = read_demand(binding, {});
  std::vector<Target> before{{eviction.task.cluster, demand.replicas}};
  for (const Json* task : kubeio::items_at(binding.object.json(), "spec.gracefulEvictionTasks")) {
    if (kubeio::text_at(*task, "fromCluster") == eviction.task.cluster && !demand.is_divided()) {
      for (const std::string& name : kubeio::texts_at(*task, k_clusters_before_field)) {
        if (name != eviction.task.cluster) {
          before.push_back({name});
        }
      }
    }
  }
  return before;
}

removal::Move move_since(const Binding& binding, const std::vector<Target>& before,
                         const EvictionTask& task) {
  const Demand demand = read_demand(binding, {});
  removal::Move move{.replacements = replacements(demand, before, binding.clusters),
                     .replicas = task.replicas};
  if (move.replacements.empty() && !demand.is_divided()) {
    move.needs_only_one = true;
    for (const Target& target : binding.clusters) {
      move.replacements.push_back(target.name);
    }
  }
  return move;
}

removal::Intent stored_intent(const Binding& binding, const std::string& member) {
  using Kind = removal::Intent::Kind;
  const Layout layout = read_layout(binding);
  const Eviction* eviction = layout.eviction_from(member);
  if (binding.object.is_terminating()) {
    return {Kind::unwanted, binding};
  }
  if (find_target(binding.clusters, member) != nullptr) {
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
  if (removal::judge_confirmed(task).allows()) {
    return {Kind::unwanted, binding};
  }
  if (task.purge_mode == PurgeMode::never && task.reason != k_volume_reason) {
    return {Kind::stays, binding};
  }
  removal::Move move = move_since(binding, targets_before(binding, *eviction), task);
  move.waives_replacement = task.purge_mode == PurgeMode::directly;
  return {Kind::moves, binding, std::move(move)};
}

removal::Assessor stored_assessor(View& view, const Cluster& member,
                                  const removal::Options& options) {
  return {view, member, options, [name = member.name](const Binding& binding) {
            return Observed<removal::Intent>(stored_intent(binding, name));
          }};
}

Binding with_layout(const Binding& binding, const Layout& layout) {
  Json json = binding.object.json();
  write_layout(json, layout);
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

Observed<bool> has_needless_task(View& view, const Binding& binding, const std::string& cluster) {
  const EvictionTask* task = binding.eviction_from(cluster);
  if (task == nullptr || task->reason != k_cancelled_reason) {
    return false;
  }
  for (const Requirer& requirer : binding.required_by) {
    const auto parent =
        find_target(requirer.clusters, cluster) != nullptr
            ? view.get(k_hub, {kinds::k_binding, requirer.ns, requirer.name}, Keep::kind)
            : Absent();
    if (parent.is_unknown()) {
      return parent.unknown();
    }
    if (parent.is_present() && !parent->is_terminating()) {
      const Binding workload = read_binding(*parent);
      if (workload.evictions.empty() && find_target(workload.clusters, cluster) != nullptr) {
        return true;
      }
    }
  }
  return false;
}

Plan keep_dependency(const Binding& dependency, const std::vector<std::string>& clusters,
                     EvictionTask task) {
  Layout layout = read_layout(dependency);
  for (const std::string& cluster : clusters) {
    if (find_target(layout.targets, cluster) == nullptr &&
        layout.eviction_from(cluster) == nullptr && !dependency.object.is_terminating()) {
      task.cluster = cluster;
      layout.evictions.push_back({task});
    }
  }
  if (layout.evictions.size() == dependency.evictions.size()) {
    return {};
  }
  return save(dependency.type(), dependency.object, with_layout(dependency, layout).object.json(),
              "the dependency must stay on the cluster as long as the workload that needs it");
}

Observed<Layout> keep_replacements(View& view, const Situation& situation, Layout restored) {
  const removal::Intent intent{removal::Intent::Kind::moves,
                               with_layout(situation.binding, restored),
                               {.waives_replacement = true}};
  for (const Target& target : situation.layout.targets) {
    const Cluster* cluster = find_cluster(situation.fleet, target.name);
    const bool has_work = std::any_of(
        situation.copies.begin(), situation.copies.end(),
        [&](const Copy& copy) { return copy.cluster == target.name && !copy.terminating; });
    if (find_target(restored.targets, target.name) != nullptr || cluster == nullptr || !has_work) {
      continue;
    }
    const auto verdict =
        stored_assessor(view, *cluster, {.guards = situation.settings.guards}).judge(intent);
    if (verdict.is_unknown()) {
      return verdict.unknown();
    }
    if (!verdict->allows()) {
      restored.forget_eviction(target.name);
      restored.evictions.push_back(
          {cancelled_task(target.name, situation.now), situation.layout.targets});
    }
  }
  return restored;
}

}  // namespace core
