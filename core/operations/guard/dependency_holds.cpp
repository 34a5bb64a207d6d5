#include "core/operations/guard/dependency_holds.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "core/controllers/placement/binding_state.hpp"
#include "core/controllers/placement/dependencies.hpp"
#include "core/controllers/placement/eviction_intent.hpp"
#include "core/helper/object_edit.hpp"
#include "core/operations/guard/advance_holds.hpp"

namespace core {
namespace {

bool has_other_spec(const Object& before, const Object& after) {
  constexpr const char* k_observed = "status.schedulerObservedGeneration";
  return before.meta().generation != after.meta().generation ||
         integer_at(before.json(), k_observed) != integer_at(after.json(), k_observed);
}

/// A dependency may have thousands of parents, whose status changes all the time. This accepts a
/// change of the spec, and the scheduler's report that it has observed one.
const Predicate k_parent_spec_changed{"parent's spec", has_other_spec};

bool is_selected(View& view, const Binding& binding, const std::string& name) {
  const auto cluster = read_fleet_member(view, name);
  return !cluster->is_present() ||
         read_placement(at(binding.object.json(), "spec.placement")).selects(**cluster);
}

/// Gives the parent a task for each further cluster on which the dependency has to be held, so that
/// `mirror_evictions` treats that cluster as one that the parent is leaving. An advance hold that
/// the parent has at all times is no reason by itself. The plan says when to decide again.
Plan add_clusters_to_hold(View& view, const Binding& dependency, GuardMode mode, Binding& parent) {
  // `--release` does not hold the parent, so it starts no hold for the parent's sake either.
  std::erase_if(parent.evictions, [&](const EvictionTask& task) {
    return mode == GuardMode::release && !task.is_guard_hold() &&
           dependency.eviction_from(task.cluster) == nullptr;
  });
  Plan plan;
  std::vector<std::string> clusters;
  for (const TargetCluster& held : parent.advance_holds) {
    const bool is_held = dependency.eviction_from(held.name) != nullptr;
    bool holds = is_held || is_selected(view, parent, held.name);
    if (parent.is_target(held.name)) {
      const Plan waiting = is_held ? await_scheduler(view, parent, mode) : Plan();
      holds = waiting.requeue_at.has_value();
      plan.merge(waiting);
    }
    if (holds) {
      clusters.push_back(held.name);
    }
  }
  for (const TargetCluster& target : parent.clusters) {
    // A parent that is back reaches the dependency's `requiredBy` only a moment later.
    const bool is_held = dependency.eviction_from(target.name) != nullptr;
    const bool is_returning = is_held && dependency.destination(target.name) == nullptr;
    if (is_returning ||
        (may_hold_in_advance(mode, is_held) && risk_on(view, parent, target.name) != Risk::none)) {
      clusters.push_back(target.name);
    }
  }
  for (const std::string& cluster : clusters) {
    parent.evictions.push_back({.cluster = cluster});
  }
  // A Cluster that is being deleted takes its Works with it.
  std::erase_if(parent.evictions, [&](const EvictionTask& task) {
    const auto cluster = read_fleet_member(view, task.cluster);
    return cluster->is_absent() || (cluster->is_present() && (*cluster)->object.is_terminating());
  });
  return plan;
}

Required<std::vector<Binding>> read_parents(View& view, const Binding& binding) {
  std::vector<Binding> parents;
  for (const BindingSnapshot& requirer : binding.required_by) {
    const auto parent = view.get(k_control_plane, requirer.ref(), k_parent_spec_changed);
    if (parent.is_unknown()) {
      return parent.unknown();
    }
    if (parent.is_present() && !parent->is_terminating()) {
      parents.push_back(read_binding(*parent));
    }
  }
  return parents;
}

/// Whether a copy that stays on the cluster still refers to the dependency. A held copy keeps its
/// old spec, and Karmada forgets a dependency as soon as the template no longer names it.
bool is_needed_by_old_copy(View& view, const Binding& binding, const std::string& name) {
  const auto cluster = read_fleet_member(view, name);
  if (!cluster->is_present() || (*cluster)->object.is_terminating()) {
    return cluster->is_unknown();
  }
  const auto verdict =
      stored_assessor(view, **cluster, {.guards = {.keeps_data = false}})
          .judge({removal::Intent::Kind::moves, binding, {.waives_replacement = true}});
  return verdict.is_unknown() || verdict->reason() == removal::Reason::needed ||
         verdict->reason() == removal::Reason::awaiting_dependents;
}

/// The binding with only those tasks that `mirror_evictions` may end.
Binding with_tasks_to_judge(View& view, Binding binding, bool has_parents) {
  const Binding stored = binding;
  std::erase_if(binding.evictions, [&](const EvictionTask& task) {
    return !task.is_guard_hold() || (!has_parents && is_dependency_task(task) &&
                                     is_needed_by_old_copy(view, stored, task.cluster));
  });
  return binding;
}

}  // namespace

bool has_evicted_parent(View& view, const Binding& binding) {
  return std::any_of(
      binding.required_by.begin(), binding.required_by.end(), [&](const BindingSnapshot& requirer) {
        const auto parent = view.get(k_control_plane, requirer.ref(), k_parent_spec_changed);
        if (!parent.is_present()) {
          return false;
        }
        const Binding read = read_binding(*parent);
        return !read.evictions.empty() ||
               target_names(read.clusters) != target_names(requirer.clusters);
      });
}

Plan hold_as_dependency(View& view, const Binding& binding, GuardMode mode, BindingTargets& next) {
  const auto is_for_dependency = [&](const EvictionTask& task) {
    return task.is_guard_hold() && (is_dependency_task(task) || !binding.has_placement());
  };
  if (binding.required_by.empty() &&
      std::none_of(binding.evictions.begin(), binding.evictions.end(), is_for_dependency)) {
    return {};
  }
  const auto stored = read_parents(view, binding);
  if (stored.is_unknown()) {
    return Plan::awaiting(stored.unknown());
  }
  Plan plan;
  std::vector<Binding> parents = *stored;
  for (Binding& parent : parents) {
    plan.merge(add_clusters_to_hold(view, binding, mode, parent));
  }
  plan.merge(
      mirror_evictions(view, with_tasks_to_judge(view, binding, !parents.empty()), parents, next));
  for (Eviction& eviction : next.evictions) {
    if (binding.eviction_from(eviction.task.cluster) == nullptr) {
      eviction.task.producer = k_guard_producer;
    }
  }
  for (const EvictionTask& task : binding.evictions) {
    if (!is_for_dependency(task)) {
      continue;
    }
    if (const auto is_needless = has_needless_task(view, binding, task.cluster);
        is_needless.is_present() && *is_needless) {
      next.forget_eviction(task.cluster);
    }
    if (!next.has_target_or_task(task.cluster) && binding.destination(task.cluster) == nullptr) {
      plan.events.push_back(binding_event(
          view, binding,
          {"Evicted", fmt::format("the old copy on {} is deleted: nothing there needs it any more",
                                  task.cluster)}));
    }
  }
  return plan;
}

}  // namespace core
