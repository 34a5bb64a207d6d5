#include "core/operations/rescue/joint_drain.hpp"

#include "core/controllers/placement/eviction_intent.hpp"
#include "core/operations/drain/destination.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

std::vector<std::string> names_before_eviction(const Binding& binding, const std::string& cluster) {
  for (const Json* task : items_at(binding.object.json(), "spec.gracefulEvictionTasks")) {
    if (text_at(*task, "fromCluster") == cluster) {
      return kubeio::texts_at(*task, k_clusters_before_field);
    }
  }
  return {};
}

/// Whether one write has evicted the binding from both clusters.
bool have_left_together(const Binding& binding, const std::string& one, const std::string& other) {
  const auto before = names_before_eviction(binding, one);
  return kubeio::contains(before, other) && before == names_before_eviction(binding, other);
}

/// The task's cluster, if the task is that of an abandoned drain and the cluster would keep the
/// object. Otherwise null.
const Cluster* cluster_to_return_to(const BindingState& state, const EvictionTask& task) {
  const Cluster* cluster = find_cluster(state.fleet, task.cluster);
  if (cluster == nullptr || !cluster->is_ready() || cluster->object.is_terminating() ||
      task.reason != k_drained_reason || task.suppress_deletion != true ||
      !is_abandoned_drain(task, *cluster)) {
    return nullptr;
  }
  const auto due = eviction_time(*cluster, state.schedule_request.placement, state.settings);
  return due && *due <= state.now ? nullptr : cluster;
}

}  // namespace

Required<std::vector<const Cluster*>> members_returning_with(View& view, const BindingState& state,
                                                             const std::string& member) {
  std::vector<const Cluster*> members;
  for (const EvictionTask& task : state.binding.evictions) {
    const Cluster* cluster = cluster_to_return_to(state, task);
    if (cluster == nullptr || task.cluster == member ||
        !have_left_together(state.binding, member, task.cluster)) {
      continue;
    }
    const auto has_left =
        removal::has_frontend_moved(view, stored_intent(state.binding, task.cluster), task.cluster,
                                    task.created.value_or(state.now), removal::Front::users_too);
    if (has_left.is_unknown()) {
      return has_left.unknown();
    }
    if (!*has_left) {
      members.push_back(cluster);
    }
  }
  return members;
}

std::vector<std::string> members_still_drained(const BindingState& state,
                                               const std::string& member) {
  std::vector<std::string> names;
  for (const EvictionTask& task : state.binding.evictions) {
    const Cluster* cluster = find_cluster(state.fleet, task.cluster);
    if (cluster != nullptr && task.cluster != member &&
        task.producer == drain_producer(task.cluster) && !is_abandoned_drain(task, *cluster) &&
        have_left_together(state.binding, member, task.cluster)) {
      names.push_back(task.cluster);
    }
  }
  return names;
}

std::optional<std::string> member_left_later(const BindingState& state, const std::string& member,
                                             const std::vector<std::string>& candidates) {
  bool is_later = false;  // A new task is appended to the list.
  for (const EvictionTask& task : state.binding.evictions) {
    if (is_later && kubeio::contains(candidates, task.cluster) &&
        cluster_to_return_to(state, task) != nullptr &&
        !have_left_together(state.binding, member, task.cluster)) {
      return task.cluster;
    }
    is_later = is_later || task.cluster == member;
  }
  return std::nullopt;
}

}  // namespace core
