#include "core/controllers/placement/schedule_controller.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "core/controllers/detector/claims.hpp"
#include "core/controllers/detector/template_controller.hpp"
#include "core/controllers/placement/binding_state.hpp"
#include "core/controllers/placement/dependencies.hpp"
#include "core/helper/find_template.hpp"
#include "core/helper/object_edit.hpp"
#include "core/helper/policy_schema.hpp"
#include "core/interpreter/interpreter.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

/// Holds the status fields that belong with a change to the spec. Spec and status cannot be updated
/// in one write, so these fields are written with the spec and moved to the status afterwards.
/// After a crash in between, the scheduler does not see a new spec with an old status.
constexpr const char* k_pending_annotation = "musterctl.karmada.io/pending-status";
constexpr const char* k_affinity_field = "schedulerObservingAffinityName";

const char* reason_of(ScheduleOutcome outcome) {
  switch (outcome) {
    case ScheduleOutcome::success:
      return "Success";
    case ScheduleOutcome::no_cluster_fit:
      return "NoClusterFit";
    case ScheduleOutcome::unschedulable:
      return "Unschedulable";
    case ScheduleOutcome::scheduler_error:
      break;
  }
  return "SchedulerError";
}

/// The value for `lastScheduledTime`. Even with clock skew it is never earlier than
/// `rescheduleTriggeredAt`, which would trigger the reschedule again.
std::string scheduled_time(const BindingState& state) {
  const auto triggered =
      kubeio::parse_time(state.binding.object.text("spec.rescheduleTriggeredAt"));
  return kubeio::format_time(std::max(state.now, triggered.value_or(state.now)));
}

/// Copies the fields of `k_pending_annotation` to the status, and then removes the annotation.
Plan flush_pending_status(const Binding& binding) {
  const Object& object = binding.object;
  Json json = object.json();
  for (const auto& [key, value] :
       kubeio::map_at(annotation_json(object, k_pending_annotation), "")) {
    if (key == k_affinity_field || key == "lastScheduledTime") {
      set_field(json["status"], key, value);
    }
  }
  if (json != object.json()) {
    return patch_if_changed(binding, json, "it has been scheduled", "status");
  }
  set_annotation(json, k_pending_annotation, "");
  return patch_if_changed(binding, json, "its status is up to date");
}

std::string why_cluster_is_dropped(const BindingState& state, const Schedule& result,
                                   const std::string& name) {
  const Cluster* cluster = find_cluster(state.fleet, name);
  if (cluster == nullptr) {
    return "that cluster is gone";
  }
  for (const ClusterAffinity& affinity : state.schedule_request.placement.affinities) {
    const auto why =
        filter_cluster(state.schedule_request, affinity, *cluster, state.settings.guards);
    if (why && affinity.name == result.affinity) {
      return "that cluster " + *why;
    }
  }
  return state.schedule_request.fresh ? "it is being rebalanced"
                                      : "its placement no longer assigns anything to that cluster";
}

/// Runs the scheduler. The binding keeps its targets instead if musterctl does not schedule it, or
/// if the scheduler's result would restart a finished Job or cut one short. Even then, a cluster
/// that is being deleted is dropped.
Schedule schedule_of(const BindingState& state) {
  if (state.is_scheduled_here) {
    Schedule result = state.schedule(state.schedule_request);
    if (!why_job_cannot_move(state.job, state.schedule_request, result.targets)) {
      return result;
    }
  }
  Schedule result{.targets = state.binding_targets.targets,
                  .affinity = state.binding_targets.affinity};
  std::erase_if(result.targets, [&](const TargetCluster& target) {
    const Cluster* cluster = find_cluster(state.fleet, target.name);
    return cluster != nullptr ? cluster->object.is_terminating() : state.is_scheduled_here;
  });
  return result;
}

/// Writes `decision.next` to the binding, together with any other edits in `json`, and adds the
/// decision's Events.
Plan apply_failover_decision(View& view, const BindingState& state,
                             const FailoverDecision& decision, Json json) {
  const Binding& binding = state.binding;
  const auto resource = template_of(view, binding);
  if (resource.is_unknown()) {
    return Plan::awaiting(resource.unknown());
  }
  if (resource.is_present()) {
    const auto replicas = replicas_of(view, *resource);
    const bool is_unsupported =
        replicas.is_unknown() && replicas.unknown().error.reason == k_unsupported;
    if (replicas.is_pending() || is_unsupported) {
      return await_interpreter(view, binding.type(), binding.object, replicas.unknown());
    }
  }
  BindingTargets next = *decision.next;
  // These exist here only when Karmada's behaviour is simulated, and Karmada leaves them alone.
  next.advance_holds = binding.advance_holds;
  write_binding_targets(json, next);
  if (decision.next->affinity != state.binding_targets.affinity) {
    set_pending_affinity(json, decision.next->affinity);
  }
  Plan plan = patch_if_changed(
      binding, json,
      decision.events.empty() ? "its placement has been decided" : decision.events.front().message);
  for (const Event& event : decision.events) {
    if (state.settings.guards.emits_deletion_events) {
      plan.events.push_back(binding_event(view, binding, event));
    }
  }
  return plan;
}

/// Writes the scheduler's result to the binding. Returns `nullopt` if the binding already has it.
std::optional<Plan> store_schedule(View& view, const BindingState& state, const Schedule& result) {
  const Object& object = state.binding.object;
  const Json& placement = at(object.json(), "spec.placement");
  const bool is_applied = state.is_scheduled_here &&
                          (result.succeeded() || result.outcome == ScheduleOutcome::no_cluster_fit);
  // A change of the status alone does not trigger karmada-scheduler, and `guard` relies on that.
  const bool sees_affinity_name =
      !follows_karmada(state.settings.guards) ||
      integer_at(object.json(), "status.schedulerObservedGeneration") < object.meta().generation;
  const bool has_new_placement =
      state.schedule_request.placement_changed ||
      (sees_affinity_name && result.affinity != state.binding_targets.affinity);
  if (result.targets == state.binding_targets.targets && !(is_applied && has_new_placement)) {
    return std::nullopt;
  }
  Json json = object.json();
  if (is_applied) {
    set_annotation(json, k_applied_placement_annotation, kubeio::to_text(placement));
  }
  if (is_applied && state.schedule_request.fresh && result.succeeded()) {
    set_annotation_json(json, k_pending_annotation, {{"lastScheduledTime", scheduled_time(state)}});
  }
  FailoverDecision decision{.next = state.binding_targets};
  decision.next->targets = result.targets;
  decision.next->affinity = result.affinity;
  for (const std::string& name : target_names(state.binding_targets.targets, result.targets)) {
    decision.events.push_back(
        {"Rescheduled", fmt::format("the workload leaves {}: {}", name,
                                    why_cluster_is_dropped(state, result, name))});
  }
  return apply_failover_decision(view, state, decision, std::move(json));
}

void report_schedule(const BindingState& state, const Schedule& result, Json& status) {
  const Json before = status;
  set_condition(status, {.type = "Scheduled",
                         .status = result.succeeded() ? "True" : "False",
                         .reason = reason_of(result.outcome),
                         .message = result.succeeded() ? "Binding has been scheduled successfully."
                                                       : result.message,
                         .since = state.now});
  if (result.succeeded()) {
    status.set("schedulerObservedGeneration", state.binding.object.meta().generation);
    if (status != before || state.schedule_request.fresh) {
      status["lastScheduledTime"] = scheduled_time(state);
    }
  }
}

Plan report(View& view, const BindingState& state, const Schedule& result,
            const std::vector<EvictionHold>& holds) {
  const Binding& binding = state.binding;
  Json status = at(binding.object.json(), "status");
  if (state.is_scheduled_here) {
    report_schedule(state, result, status);
  }
  // Karmada's controllers know nothing of the condition, which is then the guard's to write.
  const std::vector<Step> hold_events = follows_karmada(state.settings.guards)
                                            ? std::vector<Step>()
                                            : report_holds(view, binding, holds, status);
  Json json = binding.object.json();
  json.set("status", std::move(status));
  Plan plan = patch_if_changed(binding, json, "it has been scheduled", "status");
  if (!result.succeeded()) {
    plan.events.push_back(
        binding_event(view, binding, {"ScheduleBindingFailed", result.message, true}));
  }
  plan.events.insert(plan.events.end(), hold_events.begin(), hold_events.end());
  return plan;
}

/// Schedules the binding and runs failover. Each reconcile makes at most one change, so that every
/// change is decided from the stored binding.
Plan schedule_and_fail_over(View& view, const Binding& binding, const Settings& settings) {
  const bool is_only_dependency = !binding.has_placement() && binding.clusters.empty();
  if (!binding.other_scheduler().empty() || is_only_dependency) {
    return {};
  }
  if (has_pending_status(binding)) {
    return flush_pending_status(binding);
  }
  const auto fleet = read_fleet_for(view, binding);
  if (fleet.is_unknown()) {
    return Plan::awaiting(fleet.unknown());
  }
  const auto state = read_binding_state(view, binding, **fleet, settings);
  if (state.is_unknown()) {
    return Plan::awaiting(state.unknown());
  }
  const Schedule result = schedule_of(*state);
  if (auto plan = store_schedule(view, *state, result)) {
    return *plan;
  }
  FailoverDecision decision = assess_evictions(view, *state);
  for (const auto decide : {restore_terminating_works, start_evictions}) {
    if (!decision.next && state->is_scheduled_here) {
      decision.merge(decide(*state));
    }
  }
  if (decision.next) {
    return apply_failover_decision(view, *state, decision, binding.object.json());
  }
  if (!result.succeeded() || !decision.holds.empty()) {
    watch_resource_summaries(view);
  }
  // While a read is pending, the list of holds is incomplete, so the status stays as it is.
  Plan plan = decision.pending_read ? Plan::awaiting(*decision.pending_read)
                                    : report(view, *state, result, decision.holds);
  if (decision.requeue_at) {
    plan.requeue_by(view.now() + (*decision.requeue_at - state->now));
  }
  return plan;
}

/// Removes the advance holds of `guard`, which only Karmada's controllers need. A copy that nothing
/// else keeps gets an eviction task, so that failover decides about the copy.
Plan take_over_advance_holds(View& view, const Binding& binding) {
  BindingTargets next = read_binding_targets(binding);
  for (const TargetCluster& held : std::exchange(next.advance_holds, {})) {
    if (next.has_target_or_task(held.name)) {
      continue;
    }
    auto before = binding.divides_replicas() ? std::vector<TargetCluster>() : next.targets;
    before.push_back(held);
    next.evictions.push_back({{.cluster = held.name,
                               .replicas = held.replicas,
                               .reason = k_taint_reason,
                               .producer = k_guard_producer,
                               .suppress_deletion = true,
                               .created = view.server_time(k_control_plane)},
                              std::move(before)});
  }
  return patch_binding_targets(binding, next, "the advance holds of guard are taken over");
}

/// Starts the template controller for the kind of a claimed binding. A claim can outlive the policy
/// selector that made it, in which case the policy controller does not start that controller.
Plan ensure_template_controller(View& view, const Binding& binding) {
  if (!claiming_policy(binding.object)) {
    return {};
  }
  const auto type =
      view.type_of(k_control_plane, binding.resource.api_version, binding.resource.kind);
  return type.is_present() && is_propagated_type(*type)
             ? Plan{.controllers = {template_controller(*type)}}
             : Plan();
}

}  // namespace

void set_pending_affinity(Json& binding, const std::string& affinity) {
  Json pending = annotation_json(Object(binding), k_pending_annotation);
  pending[k_affinity_field] = affinity;
  set_annotation_json(binding, k_pending_annotation, pending);
}

bool has_pending_status(const Binding& binding) {
  return !binding.object.annotation(k_pending_annotation).empty();
}

Plan reconcile_binding(View& view, const ObjectRef& ref, const Settings& settings) {
  const auto object = view.get(k_control_plane, ref, ReadMode::watch_all);
  if (!object.is_present()) {
    return object.is_unknown() ? Plan::awaiting(object.unknown()) : Plan();
  }
  const Binding binding = read_binding(*object);
  if (object->is_terminating()) {
    return reconcile_as_parent(view, binding);
  }
  Plan plan = ensure_template_controller(view, binding);
  if (const std::string why = why_unsupported(*object); !why.empty()) {
    plan.events.push_back(binding_event(
        view, binding, {k_unsupported, "the binding is left as it is: " + why, true}));
    return plan;
  }
  if (binding.id.empty()) {
    Json json = object->json();
    set_label(json, binding.id_label(), object->uid());
    set_finalizer(json, binding.finalizer(), true);
    return plan.merge(patch_if_changed(ref.type, *object, json,
                                       "the binding needs its permanent ID and finalizer"));
  }
  if (!binding.advance_holds.empty() && !follows_karmada(settings.guards)) {
    return plan.merge(take_over_advance_holds(view, binding));
  }
  // Each of these calls may update the binding, so stop at the first that plans a write.
  if (plan.merge(reconcile_as_dependency(view, binding, settings.guards)).steps.empty() &&
      plan.merge(schedule_and_fail_over(view, binding, settings)).steps.empty()) {
    plan.merge(reconcile_as_parent(view, binding));
  }
  return plan;
}

}  // namespace core
