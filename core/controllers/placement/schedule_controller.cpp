#include "core/controllers/placement/schedule_controller.hpp"

#include <algorithm>
#include <functional>

#include <fmt/core.h>

#include "core/controllers/detector/claims.hpp"
#include "core/controllers/detector/template_controller.hpp"
#include "core/controllers/placement/binding_state.hpp"
#include "core/controllers/placement/dependencies.hpp"
#include "core/helper/object_edit.hpp"
#include "core/helper/unsupported_fields.hpp"
#include "core/interpreter/interpreter.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

using kubeio::at;
using kubeio::text_at;

/// Holds the status fields that belong with a change to the spec. Spec and status cannot be updated
/// in one write, so these fields are written with the spec and moved to the status afterwards.
/// After a crash in between, the scheduler does not see a new spec with an old status.
constexpr const char* k_pending_annotation = "musterctl.karmada.io/pending-status";
constexpr const char* k_affinity_field = "schedulerObservingAffinityName";

const char* reason_of(Verdict verdict) {
  switch (verdict) {
    case Verdict::success:
      return "Success";
    case Verdict::no_cluster_fit:
      return "NoClusterFit";
    case Verdict::unschedulable:
      return "Unschedulable";
    case Verdict::scheduler_error:
      break;
  }
  return "SchedulerError";
}

/// The value for `lastScheduledTime`. Even with clock skew it is never earlier than
/// `rescheduleTriggeredAt`, which would trigger the reschedule again.
std::string scheduled_time(const Situation& situation) {
  const auto triggered =
      kubeio::parse_time(situation.binding.object.text("spec.rescheduleTriggeredAt"));
  return kubeio::format_time(std::max(situation.now, triggered.value_or(situation.now)));
}

/// Copies the fields of `k_pending_annotation` to the status, and then removes the annotation.
Plan deliver_pending_status(const Binding& binding) {
  const Object& object = binding.object;
  Json json = object.json();
  for (const auto& [key, value] :
       kubeio::map_at(annotation_json(object, k_pending_annotation), "")) {
    if (key == k_affinity_field || key == "lastScheduledTime") {
      set_field(json["status"], key, value);
    }
  }
  if (json != object.json()) {
    return save(binding.type(), object, json, "it has been scheduled", "status");
  }
  set_annotation(json, k_pending_annotation, "");
  return save(binding.type(), object, json, "its status is up to date");
}

std::string why_it_leaves(const Situation& situation, const Schedule& result,
                          const std::string& name) {
  const Cluster* cluster = find_cluster(situation.fleet, name);
  if (cluster == nullptr) {
    return "that cluster is gone";
  }
  for (const Affinity& affinity : situation.demand.placement.affinities) {
    const auto why = refusal(situation.demand, affinity, *cluster, situation.settings.guards);
    if (why && affinity.name == result.affinity) {
      return "that cluster " + *why;
    }
  }
  return situation.demand.fresh ? "it is being rebalanced"
                                : "its placement no longer assigns anything to that cluster";
}

/// Runs the scheduler. The binding keeps its targets instead if musterctl does not schedule it, or
/// if the scheduler's result would restart a finished Job or cut one short. Even then, a cluster
/// that is being deleted is dropped.
Schedule schedule_of(const Situation& situation) {
  if (situation.is_scheduled_here) {
    Schedule result = schedule(situation.demand, situation.fleet, situation.settings.guards);
    if (!objection_to_move(situation.job, situation.demand, result.targets)) {
      return result;
    }
  }
  Schedule result{.targets = situation.layout.targets, .affinity = situation.layout.affinity};
  std::erase_if(result.targets, [&](const Target& target) {
    const Cluster* cluster = find_cluster(situation.fleet, target.name);
    return cluster != nullptr ? cluster->object.is_terminating() : situation.is_scheduled_here;
  });
  return result;
}

void add_record(View& view, const Binding& binding, const Event& event, Plan& plan) {
  plan.records.push_back(record(binding.type(), binding.object, event, view.now()));
}

/// Writes `ruling.next` to the binding, together with any other edits in `json`, and adds the
/// decision's Events.
Plan carry_out(View& view, const Situation& situation, const Ruling& ruling, Json json) {
  const Binding& binding = situation.binding;
  const auto resource = template_of(view, binding);
  if (resource.is_unknown()) {
    return Plan::awaiting(resource.unknown());
  }
  if (resource.is_present()) {
    const auto rule = replicas_of(view, *resource);
    if (rule.is_pending() || (rule.is_unknown() && rule.unknown().error.reason == k_unsupported)) {
      return unanswered(view, binding.type(), binding.object, rule.unknown());
    }
  }
  write_layout(json, *ruling.next);
  if (ruling.next->affinity != situation.layout.affinity) {
    set_pending_affinity(json, ruling.next->affinity);
  }
  Plan plan = save(
      binding.type(), binding.object, json,
      ruling.events.empty() ? "its placement has been decided" : ruling.events.front().message);
  for (const Event& event : ruling.events) {
    if (situation.settings.guards.records_deletions) {
      add_record(view, binding, event, plan);
    }
  }
  return plan;
}

/// Writes the scheduler's result to the binding. Returns `nullopt` if the binding already has it.
std::optional<Plan> store_schedule(View& view, const Situation& situation, const Schedule& result) {
  const Object& object = situation.binding.object;
  const Json& placement = at(object.json(), "spec.placement");
  const bool is_applied = situation.is_scheduled_here &&
                          (result.succeeded() || result.verdict == Verdict::no_cluster_fit);
  const bool is_noted = !is_applied || (!situation.demand.placement_changed &&
                                        result.affinity == situation.layout.affinity);
  if (result.targets == situation.layout.targets && is_noted) {
    return std::nullopt;
  }
  Json json = object.json();
  if (is_applied) {
    set_annotation(json, k_applied_placement_annotation, kubeio::to_text(placement));
  }
  if (is_applied && situation.demand.fresh && result.succeeded()) {
    set_annotation_json(json, k_pending_annotation,
                        {{"lastScheduledTime", scheduled_time(situation)}});
  }
  Ruling ruling{.next = situation.layout};
  ruling.next->targets = result.targets;
  ruling.next->affinity = result.affinity;
  for (const Target& target : situation.layout.targets) {
    if (find_target(result.targets, target.name) == nullptr) {
      ruling.events.push_back(
          {"Rescheduled", fmt::format("the workload leaves {}: {}", target.name,
                                      why_it_leaves(situation, result, target.name))});
    }
  }
  return carry_out(view, situation, ruling, std::move(json));
}

void report_schedule(const Situation& situation, const Schedule& result, Json& status) {
  const Json before = status;
  set_condition(status, {.type = "Scheduled",
                         .status = result.succeeded() ? "True" : "False",
                         .reason = reason_of(result.verdict),
                         .message = result.succeeded() ? "Binding has been scheduled successfully."
                                                       : result.message,
                         .since = situation.now});
  if (result.succeeded()) {
    status.set("schedulerObservedGeneration", situation.binding.object.meta().generation);
    if (status != before || situation.demand.fresh) {
      status["lastScheduledTime"] = scheduled_time(situation);
    }
  }
}

void report_holds(const Situation& situation, const std::vector<Hold>& holds, Json& status) {
  const auto is_hold = [](const Json& one) { return text_at(one, "type") == k_held_condition; };
  const Json& old = condition_in(situation.binding.object.json()["status"], k_held_condition);
  if (holds.empty()) {
    if (!old.is_null()) {
      status["conditions"].erase_if(is_hold);
    }
    return;
  }
  std::vector<std::string> messages;
  messages.reserve(holds.size());
  for (const Hold& hold : holds) {
    messages.push_back(hold.message);
  }
  const std::int64_t generation = situation.binding.object.meta().generation;
  set_condition(status, {k_held_condition, "True", holds.front().reason,
                         kubeio::join(messages, "; "), situation.now, generation});
}

Plan report(View& view, const Situation& situation, const Schedule& result,
            const std::vector<Hold>& holds) {
  const Binding& binding = situation.binding;
  Json status = at(binding.object.json(), "status");
  if (situation.is_scheduled_here) {
    report_schedule(situation, result, status);
  }
  report_holds(situation, holds, status);
  Json json = binding.object.json();
  json.set("status", std::move(status));
  Plan plan = save(binding.type(), binding.object, json, "it has been scheduled", "status");
  if (!result.succeeded()) {
    add_record(view, binding, {"ScheduleBindingFailed", result.message, true}, plan);
  }
  for (const Hold& hold : holds) {
    add_record(view, binding, {hold.reason, hold.message, true}, plan);
  }
  return plan;
}

/// Schedules the binding and runs failover. Each reconcile makes at most one change, so that every
/// change is decided from the stored binding.
Plan place(View& view, const Binding& binding, const Settings& settings) {
  if (!binding.other_scheduler().empty() ||
      (!kubeio::has(binding.object.json(), "spec.placement") && binding.clusters.empty())) {
    return {};
  }
  if (has_pending_status(binding)) {
    return deliver_pending_status(binding);
  }
  const auto fleet = read_fleet_for(view, binding);
  if (fleet.is_unknown()) {
    return Plan::awaiting(fleet.unknown());
  }
  const auto situation = read_situation(view, binding, **fleet, settings);
  if (situation.is_unknown()) {
    return Plan::awaiting(situation.unknown());
  }
  const Schedule result = schedule_of(*situation);
  if (auto plan = store_schedule(view, *situation, result)) {
    return *plan;
  }
  Plan plan;
  std::vector<Hold> holds;
  using RuleOfFailover = std::function<Ruling(const Situation&)>;
  const RuleOfFailover judge = [&](const Situation& one) { return judge_evictions(view, one); };
  for (const RuleOfFailover& rule :
       {judge, RuleOfFailover(rescue_copies), RuleOfFailover(start_evictions)}) {
    const Ruling ruling = rule(*situation);
    if (ruling.next) {
      return carry_out(view, *situation, ruling, binding.object.json());
    }
    holds.insert(holds.end(), ruling.holds.begin(), ruling.holds.end());
    if (ruling.revisit) {
      plan.revisit_at(view.now() + (*ruling.revisit - situation->now));
    }
    if (ruling.unanswered) {
      plan.await(*ruling.unanswered);
    }
    if (!situation->is_scheduled_here) {
      break;
    }
  }
  if (!result.succeeded() || !holds.empty()) {
    follow_load(view);
  }
  // While the plan waits for a read, the list of holds is incomplete, so the status stays as it is.
  return plan.waits.empty() ? plan.merge(report(view, *situation, result, holds)) : plan;
}

/// Starts the template controller for the kind of a claimed binding. A claim can outlive the policy
/// selector that made it, in which case the policy controller does not start that controller.
Plan follow_template(View& view, const Binding& binding) {
  if (!claimant(binding.object)) {
    return {};
  }
  const auto type = view.type_of(k_hub, binding.resource.api_version, binding.resource.kind);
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

Plan decide_binding(View& view, const ObjectRef& ref, const Settings& settings) {
  const auto object = view.get(k_hub, ref, Keep::kind);
  if (!object.is_present()) {
    return object.is_unknown() ? Plan::awaiting(object.unknown()) : Plan();
  }
  const Binding binding = read_binding(*object);
  if (object->is_terminating()) {
    return require_dependencies(view, binding);
  }
  Plan plan = follow_template(view, binding);
  if (const auto fields = unsupported_fields(*object); !fields.empty()) {
    const std::string names = kubeio::first_few(fields);
    add_record(view, binding,
               {k_unsupported,
                "the binding is left as it is: musterctl does not implement " + names, true},
               plan);
    return plan;
  }
  if (binding.id.empty()) {
    Json json = object->json();
    set_label(json, binding.id_label(), object->uid());
    set_finalizer(json, binding.finalizer(), true);
    return plan.merge(
        save(ref.type, *object, json, "the binding needs its permanent ID and finalizer"));
  }
  // Each of these calls may update the binding, so stop at the first that plans a write.
  if (plan.merge(follow_parents(view, binding, settings.guards)).steps.empty() &&
      plan.merge(place(view, binding, settings)).steps.empty()) {
    plan.merge(require_dependencies(view, binding));
  }
  return plan;
}

}  // namespace core
