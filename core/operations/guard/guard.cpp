#include "core/operations/guard/guard.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "core/controllers/placement/binding_state.hpp"
#include "core/election/leases.hpp"
#include "core/engine/plan/field_patch.hpp"
#include "core/helper/object_edit.hpp"
#include "core/membership/preflight.hpp"
#include "core/operations/guard/advance_holds.hpp"
#include "core/operations/guard/begin_holds.hpp"
#include "core/operations/guard/dependency_holds.hpp"
#include "core/operations/guard/end_holds.hpp"
#include "core/operations/guard/held_works.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

/// How long after a taint Karmada's first evictions take. This is shorter than the webhook's
/// timeout, so an eviction whose call times out finds an advance hold.
constexpr Duration k_first_evictions = 500ms;

/// The clusters on which the binding has a hold of either kind.
std::vector<std::string> held_clusters(const BindingTargets& binding_targets) {
  std::vector<std::string> clusters = target_names(binding_targets.advance_holds);
  for (const auto& [task, before] : binding_targets.evictions) {
    if (task.is_guard_hold() && !kubeio::contains(clusters, task.cluster)) {
      clusters.push_back(task.cluster);
    }
  }
  return clusters;
}

std::string reason_for_holds(const Binding& binding, const BindingTargets& next) {
  const std::vector<std::string> held = held_clusters(next);
  std::vector<std::string> clauses;
  for (const std::string& cluster : held_clusters(read_binding_targets(binding))) {
    if (!kubeio::contains(held, cluster)) {
      clauses.push_back("its copy on " + cluster + " needs no hold any more");
    }
  }
  for (const std::string& cluster : held) {
    const bool is_in_advance = next.is_target(cluster) || binding.destination(cluster) != nullptr;
    clauses.push_back(fmt::format("its copy on {} is held{}", cluster,
                                  is_in_advance ? " in advance of an eviction" : ""));
  }
  return clauses.empty() ? "its eviction has ended" : kubeio::join(clauses, ", and ");
}

/// Whether the object is Duplicated on several clusters, or was until an eviction.
bool is_duplicated(const Binding& binding, const BindingTargets& next) {
  const auto had_several = [](const Eviction& eviction) {
    return eviction.before && eviction.before->size() > 1;
  };
  return !(binding.replicas > 0 && binding.divides_replicas()) &&
         (binding.clusters.size() > 1 ||
          std::any_of(next.evictions.begin(), next.evictions.end(), had_several));
}

/// Karmada updates a binding's status several times during an eviction, so a hold does not depend
/// on the status. The eviction of a Duplicated object ends with a few changes of the spec in a row,
/// so the first advance hold of such an object is written on its own, even if the eviction has
/// begun, and depends only on `spec.requiredBy`. If that hold is too late, Karmada briefly creates
/// the copy again, which is why an object that must run on one cluster at a time is never held in
/// this way.
Plan write_holds(const Binding& binding, const BindingTargets& next) {
  Json json = binding.object.json();
  write_binding_targets(json, next);
  if (json == binding.object.json()) {
    return {};
  }
  const std::string reason = reason_for_holds(binding, next);
  const bool is_first_advance_hold = binding.advance_holds.empty() && !next.advance_holds.empty();
  if (is_first_advance_hold && is_duplicated(binding, next) && next.targets == binding.clusters &&
      next.evictions.size() == binding.evictions.size()) {
    return Plan::of(steps::set_spec_field(k_control_plane, binding.type(), binding.object,
                                          "requiredBy", at(json, "spec.requiredBy"), reason));
  }
  return Plan::of(steps::set_spec_and_annotations(k_control_plane, binding.type(), binding.object,
                                                  json, reason));
}

/// Whether Karmada has yet to start on any copy that `next` holds. A taint calls for thousands of
/// such writes at once, and they must not delay the hold of a copy that Karmada has evicted. Under
/// `Directly` only an advance hold can be in time.
bool is_only_in_advance(View& view, const Binding& binding, const BindingTargets& next) {
  const std::vector<std::string> held = held_clusters(next);
  return std::all_of(
             held.begin(), held.end(),
             [&](const std::string& name) { return binding.destination(name) != nullptr; }) &&
         !binding.purges_directly() && !has_evicted_parent(view, binding);
}

/// Whether Karmada is about to evict a target, and the webhook will hold that eviction. An advance
/// hold would then make Karmada's write fail with a conflict, and Karmada retries only after 2 s.
bool leaves_hold_to_webhook(View& view, const Binding& binding, const GuardOptions& options) {
  return options.is_webhook_in_use && options.is_webhook_in_use() && binding.required_by.empty() &&
         binding.evictions.empty() &&
         std::any_of(binding.clusters.begin(), binding.clusters.end(), [&](const auto& target) {
           return find_target(binding.advance_holds, target.name) == nullptr &&
                  risk_on(view, binding, target.name) == Risk::taint;
         });
}

/// Writes, in one patch, every hold that the binding lacks.
Plan update_holds(View& view, const Binding& binding, const Objects& departing,
                  const GuardOptions& options) {
  const GuardMode mode = options.mode;
  BindingTargets next = read_binding_targets(binding);
  if (const auto unknown = hold_evicted_copies(view, binding, departing, mode, next)) {
    return Plan::awaiting(*unknown);
  }
  Plan plan = hold_as_dependency(view, binding, mode, next);
  plan.merge(update_advance_holds(view, binding, mode, next));
  // Karmada's tasks are left as Karmada wrote them, unless there is a hold to write.
  const bool has_holds = next.evictions.size() != binding.evictions.size() ||
                         !held_clusters(next).empty() ||
                         !held_clusters(read_binding_targets(binding)).empty() ||
                         !evictions_ended_by_others(binding).empty();
  if (!has_holds) {
    return plan;
  }
  if (next.evictions.empty() && leaves_hold_to_webhook(view, binding, options)) {
    if (const Time due = view.since("Karmada is about to evict") + k_first_evictions;
        view.now() < due) {
      return plan.requeue_by(due);
    }
  }
  Plan written = write_holds(binding, next);
  for (Step& step : written.steps) {
    step.is_deferrable = is_only_in_advance(view, binding, next);
  }
  return plan.merge(std::move(written));
}

Plan as_notes(Plan plan) {
  for (const Step& step : plan.steps) {
    plan.notes.push_back({.cluster = step.endpoint.cluster,
                          .object = describe(step.write.ref),
                          .reason = "would be written: " + step.reason});
  }
  plan.steps.clear();
  plan.events.clear();
  return plan;
}

/// Plans the next write for one ResourceBinding or ClusterResourceBinding.
Plan guard_binding(View& view, const ObjectRef& ref, const GuardOptions& options) {
  const auto object = view.get(k_control_plane, ref, ReadMode::watch_all);
  const auto departing = departing_works_of(view, ref);
  if (const Unknown* unknown = first_unknown(object, departing)) {
    return Plan::awaiting(*unknown);
  }
  if (object.is_absent() || object->is_terminating()) {
    return recreate_held_works(view, object, *departing);
  }
  const Binding binding = read_binding(*object);
  Plan plan = mark_confirmed_deletions(view, binding);
  if (!plan.is_settled()) {
    return plan;
  }
  // Each of these calls decides from the stored binding, so stop at the first that plans a write.
  if (plan.merge(update_holds(view, binding, *departing, options)).steps.empty() &&
      plan.merge(recreate_held_works(view, object, *departing)).steps.empty()) {
    plan.merge(end_holds(view, binding, options.mode, options.settings));
  }
  return plan;
}

}  // namespace

std::vector<Controller> guard_controllers(const GuardOptions& options) {
  const auto reconcile = [options](View& view, const ObjectRef& ref) {
    Plan plan = guard_binding(view, ref, options);
    return options.only_reports ? as_notes(std::move(plan)) : plan;
  };
  return {{"guard", k_control_plane, {kinds::k_binding}, reconcile},
          {"cluster guard", k_control_plane, {kinds::k_cluster_binding}, reconcile}};
}

std::shared_ptr<LeaderElector> start_guard(Driver& driver, kubeio::Loop& loop,
                                           const ElectionOptions& election_options,
                                           const GuardOptions& options) {
  auto election =
      std::make_shared<LeaderElector>(std::vector<std::string>{k_guard_lease}, election_options);
  auto is_standing_by = std::make_shared<bool>(true);
  const auto is_active = [election, is_standing_by, &loop] {
    return election->is_leader_at(loop.now()) && !*is_standing_by;
  };
  driver.set_leader_check(is_active);
  driver.start("election", [=, controllers = guard_controllers(options)](View& view) {
    // Clusters are read one by one, which is possible without delay only once all are watched.
    const auto fleet = read_fleet(view);
    // The kubeconfig may be a member's, which must not get a Lease.
    if (fleet.is_unknown() && !election->is_leader_at(view.now())) {
      return Plan::awaiting(explain_control_plane_failure(fleet.unknown()));
    }
    Plan plan = election->reconcile(view);
    const auto is_core_leading = is_musterctl_leading(view, plan);
    if (is_core_leading.is_unknown()) {
      plan.await(is_core_leading.unknown());
    } else {
      *is_standing_by = *is_core_leading;
    }
    if (is_core_leading.is_present() && *is_core_leading) {
      plan.waits.push_back({.cluster = k_control_plane.cluster,
                            .cause = "musterctl's controllers lead, so there is nothing to guard"});
    }
    if (fleet.is_unknown()) {
      plan.await(fleet.unknown());
    } else if (is_active()) {
      plan.controllers = controllers;
    }
    return plan;
  });
  return election;
}

}  // namespace core
