#include "core/operations/rescue/hold.hpp"

#include <utility>

#include <fmt/core.h>

#include "core/api/kinds.hpp"
#include "core/controllers/placement/dependencies.hpp"
#include "core/controllers/placement/eviction_intent.hpp"
#include "core/helper/indexes.hpp"
#include "core/helper/object_edit.hpp"
#include "core/helper/policy_schema.hpp"
#include "core/operations/drain/destination.hpp"

namespace core {
namespace {

constexpr const char* k_rescue_producer = "musterctl rescue";

Plan patch_with_event(View& view, const Binding& binding, const BindingTargets& binding_targets,
                      const Event& event) {
  Plan plan = patch_binding_targets(binding, binding_targets, event.message);
  if (!plan.steps.empty()) {
    plan.events.push_back(binding_event(view, binding, event));
  }
  return plan;
}

Plan remove_replacement(View& view, const Binding& binding, const Cluster& cluster,
                        const std::string& member) {
  if (Plan dropped = drop_needless_task(view, binding, cluster.name); !dropped.is_settled()) {
    return dropped;
  }
  const auto verdict = stored_assessor(view, cluster,
                                       {.ignores_departing_works = true,
                                        .member_access = removal::MemberAccess::optional})
                           .judge(stored_intent(binding, cluster.name));
  if (verdict.is_unknown()) {
    return Plan::awaiting(verdict.unknown());
  }
  Plan plan = release_copy(view, binding, cluster.name, *verdict);
  if (!verdict->allows() && !verdict->is_temporary()) {
    plan.notes.push_back(
        {Note::Kind::kept, cluster.name, describe_template(binding.resource),
         fmt::format("it is placed on {} again, but this copy stays: {}", member, verdict->why()),
         verdict->is_for_data() && verdict->reason() != removal::Reason::needed
             ? "to delete it with its data, annotate its template with " +
                   std::string(removal::k_opt_in_annotation) +
                   "=true, and run the same command again"
             : ""});
  }
  return plan;
}

}  // namespace

Plan hold_copy(View& view, const Binding& binding, EvictionTask task,
               const std::optional<std::vector<TargetCluster>>& before, const std::string& why) {
  if (binding.eviction_from(task.cluster) != nullptr && task.suppress_deletion.value_or(false) &&
      task.purge_mode != PurgeMode::directly) {
    return {};
  }
  // Karmada ignores `suppressDeletion` in a task whose purge mode is `Directly`.
  task.purge_mode = PurgeMode::gracefully;
  task.suppress_deletion = true;
  task.producer = k_rescue_producer;
  task.created = task.created.value_or(view.server_time(k_control_plane));
  if (task.reason.empty()) {
    task.reason = before ? k_taint_reason : k_parent_evicted_reason;
  }
  BindingTargets binding_targets = read_binding_targets(binding);
  binding_targets.forget_eviction(task.cluster);
  binding_targets.evictions.push_back({task, before});
  return patch_with_event(
      view, binding, binding_targets,
      {"Rescued", fmt::format("the old copy stays on {}: {}", task.cluster, why)});
}

bool is_rescue_hold(const EvictionTask& task) {
  return task.producer == k_rescue_producer || task.is_guard_hold();
}

bool is_for_rescue_to_end(const EvictionTask& task, const Cluster& member) {
  return is_rescue_hold(task) || is_abandoned_drain(task, member);
}

Plan release_copy(View& view, const Binding& binding, const std::string& cluster,
                  const removal::Verdict& verdict) {
  if (!verdict.allows()) {
    return {};
  }
  BindingTargets binding_targets = read_binding_targets(binding);
  binding_targets.end_eviction(cluster, verdict);
  return patch_with_event(
      view, binding, binding_targets,
      {"Evicted", fmt::format("deleting the copy on {}: {}", cluster, verdict.why())});
}

Plan drop_needless_task(View& view, const Binding& binding, const std::string& cluster) {
  const auto is_needless = has_needless_task(view, binding, cluster);
  if (is_needless.is_unknown() || !*is_needless) {
    return is_needless.is_unknown() ? Plan::awaiting(is_needless.unknown()) : Plan();
  }
  BindingTargets binding_targets = read_binding_targets(binding);
  binding_targets.forget_eviction(cluster);
  return patch_binding_targets(binding, binding_targets,
                               "a workload on " + cluster + " depends on the copy there");
}

Plan keep_dependencies(View& view, const Binding& parent, const std::vector<std::string>& clusters,
                       const EvictionTask& task) {
  const auto dependents = dependency_bindings_of(view, parent.object);
  if (dependents.is_unknown()) {
    return Plan::awaiting(dependents.unknown());
  }
  Plan plan;
  for (const Object& object : *dependents) {
    plan.merge(keep_dependency(read_binding(object), clusters, task));
  }
  return plan;
}

Plan convert_displaced_to_holds(View& view, const Cluster& member) {
  Plan plan;
  for (const ResourceType& type : {kinds::k_binding, kinds::k_cluster_binding}) {
    const auto bindings = view.list(k_control_plane, {type}, ReadMode::watch_all);
    if (bindings.is_unknown()) {
      return Plan().require(bindings.unknown());
    }
    for (const Object& object : *bindings) {
      if (!kubeio::has(object.json(), "spec.gracefulEvictionTasks") ||
          !unsupported_fields(object).empty()) {
        continue;
      }
      const Binding binding = read_binding(object);
      BindingTargets binding_targets = read_binding_targets(binding);
      bool is_changed = false;
      for (Eviction& eviction : binding_targets.evictions) {
        if (!is_displaced_by_drain(eviction.task, member)) {
          continue;
        }
        is_changed = true;
        eviction.task.producer = k_rescue_producer;
        if (is_dependency_task(eviction.task)) {
          eviction.task.reason = k_parent_evicted_reason;
        } else {
          eviction.before = targets_before(binding, eviction);
        }
      }
      if (is_changed) {
        plan.merge(patch_binding_targets(
            binding, binding_targets,
            "the drain that also evicted it from other clusters has been cancelled"));
      }
    }
  }
  return plan;
}

Plan remove_replacements(View& view, const Fleet& fleet, const std::string& member) {
  Plan plan;
  for (const ResourceType& type : {kinds::k_binding, kinds::k_cluster_binding}) {
    const auto bindings = view.lookup(k_control_plane, {type}, k_bindings_by_cluster, member);
    if (bindings.is_unknown()) {
      return Plan().require(bindings.unknown());
    }
    for (const Object& object : *bindings) {
      const Binding binding = read_binding(object);
      Plan own;
      for (const EvictionTask& task : binding.evictions) {
        const Cluster* cluster = find_cluster(fleet, task.cluster);
        // musterctl's controllers change the task's reason from `EvictionCancelled` to `VolumeKept`
        // once they find that the replacement has data.
        const bool is_left_over =
            task.reason == k_cancelled_reason || task.reason == k_volume_kept_reason;
        if (is_left_over && task.cluster != member && cluster != nullptr && own.steps.empty() &&
            unsupported_fields(object).empty()) {
          own.merge(remove_replacement(view, binding, *cluster, member));
        }
      }
      plan.merge(std::move(own));
    }
  }
  // A replacement that has to stay now may be deletable after these writes, so report none yet.
  if (!plan.is_settled()) {
    plan.notes.clear();
  }
  return plan;
}

}  // namespace core
