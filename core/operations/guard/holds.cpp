#include "core/operations/guard/holds.hpp"

#include <fmt/core.h>

#include "core/controllers/placement/binding_state.hpp"
#include "core/helper/hints.hpp"

namespace core {
namespace {

constexpr const char* k_is_held = "held";

std::vector<std::string> key_if_held(const Object& binding) {
  const Json& spec = at(binding.json(), "spec");
  const bool may_have_holds = spec.contains("gracefulEvictionTasks") || spec.contains("requiredBy");
  return may_have_holds && !guard_holds_of(read_binding(binding)).empty()
             ? std::vector<std::string>{k_is_held}
             : std::vector<std::string>();
}

const Index k_held_bindings{"bindings with guard's holds", key_if_held};

std::vector<std::string> key_if_reported(const Object& binding) {
  return is_condition_true(binding, k_eviction_held_condition) ? std::vector<std::string>{k_is_held}
                                                               : std::vector<std::string>();
}

const Index k_reported_bindings{"bindings with held evictions", key_if_reported};

Hint release_command(const Binding& binding, std::size_t index) {
  const std::string task = fmt::format("/spec/gracefulEvictionTasks/{}/", index);
  Json patch = Json::array();
  patch.push_back({{"op", "test"},
                   {"path", task + "fromCluster"},
                   {"value", binding.evictions[index].cluster}});
  patch.push_back({{"op", "replace"}, {"path", task + "suppressDeletion"}, {"value", false}});
  // An advance hold would keep the copy after the task has ended.
  const auto entries = items_at(binding.object.json(), "spec.requiredBy");
  for (std::size_t i = 0; i < entries.size(); ++i) {
    const auto clusters = items_at(*entries[i], "clusters");
    for (std::size_t j = 0; is_advance_holds_entry(*entries[i]) && j < clusters.size(); ++j) {
      if (text_at(*clusters[j], "name") == binding.evictions[index].cluster) {
        patch.push_back(
            {{"op", "remove"}, {"path", fmt::format("/spec/requiredBy/{}/clusters/{}", i, j)}});
      }
    }
  }
  return hints::kubectl(k_control_plane.cluster, "patch", binding.ref(),
                        {"--type", "json", "-p", kubeio::to_text(patch)});
}

GuardHold describe_task(const Binding& binding, std::size_t index) {
  const EvictionTask& task = binding.evictions[index];
  GuardHold hold{.object = describe_template(binding.resource),
                 .cluster = task.cluster,
                 .reason = task.reason,
                 .message = "its eviction has not been assessed yet",
                 .is_lasting = task.reason == k_volume_kept_reason || is_dependency_task(task),
                 .release = release_command(binding, index)};
  const auto held = find_condition(binding.object, k_eviction_held_condition);
  if (is_dependency_task(task) || !binding.has_placement()) {
    hold.message =
        "it is a dependency, which stays while a workload there needs it, or for good if it has "
        "data";
  } else if (held) {
    hold.reason = held->reason;
    hold.message = held->message;
  }
  return hold;
}

GuardHold describe_advance_hold(const Binding& binding, const std::string& cluster) {
  return {.object = describe_template(binding.resource),
          .cluster = cluster,
          .reason = "InAdvance",
          .message = "it is held in advance of an eviction",
          .is_in_advance = true};
}

}  // namespace

std::vector<GuardHold> guard_holds_of(const Binding& binding) {
  std::vector<GuardHold> holds;
  for (std::size_t i = 0; i < binding.evictions.size(); ++i) {
    const EvictionTask& task = binding.evictions[i];
    if (task.is_guard_hold()) {
      const bool is_in_advance =
          is_dependency_task(task) && binding.destination(task.cluster) != nullptr;
      holds.push_back(is_in_advance ? describe_advance_hold(binding, task.cluster)
                                    : describe_task(binding, i));
    }
  }
  for (const TargetCluster& held : binding.advance_holds) {
    const EvictionTask* task = binding.eviction_from(held.name);
    if (task == nullptr || !task->is_guard_hold()) {
      holds.push_back(describe_advance_hold(binding, held.name));
    }
  }
  return holds;
}

Required<std::vector<GuardHold>> read_guard_holds(View& view) {
  std::vector<GuardHold> all;
  for (const ResourceType& type : {kinds::k_binding, kinds::k_cluster_binding}) {
    const auto bindings = view.lookup(k_control_plane, {type}, k_held_bindings, k_is_held);
    if (bindings.is_unknown()) {
      return bindings.unknown();
    }
    for (const Object& binding : *bindings) {
      const auto holds = guard_holds_of(read_binding(binding));
      all.insert(all.end(), holds.begin(), holds.end());
    }
  }
  return all;
}

Required<HeldEvictions> count_held_evictions(View& view) {
  HeldEvictions counts;
  for (const ResourceType& type : {kinds::k_binding, kinds::k_cluster_binding}) {
    const auto bindings = view.lookup(k_control_plane, {type}, k_reported_bindings, k_is_held);
    if (bindings.is_unknown()) {
      return bindings.unknown();
    }
    for (const Object& binding : *bindings) {
      const std::string reason =
          text_at(condition_in(at(binding.json(), "status"), k_eviction_held_condition), "reason");
      const auto tasks = items_at(binding.json(), "spec.gracefulEvictionTasks");
      for (const Json* task : tasks) {
        const bool has_data = text_at(*task, "reason") == k_volume_kept_reason;
        ++counts[{text_at(*task, "fromCluster"), has_data ? k_volume_kept_reason : reason}];
      }
      if (tasks.empty()) {
        ++counts[{"", reason}];
      }
    }
  }
  return counts;
}

}  // namespace core
