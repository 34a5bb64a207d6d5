#include "core/controllers/placement/rebalancer.hpp"

#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "core/api/binding.hpp"
#include "core/api/kinds.hpp"
#include "core/engine/plan/steps.hpp"
#include "core/helper/find_binding.hpp"
#include "core/helper/object_edit.hpp"

namespace core {
namespace {

using kubeio::parse_time;

std::string key_of(const Json& workload) {
  return fmt::format("{} {} {} {}", text_at(workload, "apiVersion"), text_at(workload, "kind"),
                     text_at(workload, "namespace"), text_at(workload, "name"));
}

/// The entries for `status.observedWorkloads`: one for each workload that the spec lists, and one
/// for each that has already been rebalanced.
std::map<std::string, Json> entries_of(const Object& rebalancer) {
  std::map<std::string, Json> entries;
  for (const Json* workload : items_at(rebalancer.json(), "spec.workloads")) {
    entries[key_of(*workload)] = {{"workload", *workload}};
  }
  for (const Json* entry : items_at(rebalancer.json(), "status.observedWorkloads")) {
    const std::string key = key_of(at(*entry, "workload"));
    if (entry->is_object() &&
        (entries.contains(key) || text_at(*entry, "result") == "Successful")) {
      entries[key] = *entry;
    }
  }
  return entries;
}

/// Triggers a reschedule of the entry's workload, and fills in the entry's result. That result is
/// valid only once the returned plan is settled.
Plan trigger(View& view, const Object& rebalancer, Json& entry) {
  const auto found =
      find_binding(view,
                   {text_at(entry, "workload.apiVersion"), text_at(entry, "workload.kind"),
                    text_at(entry, "workload.namespace"), text_at(entry, "workload.name")},
                   ReadMode::watch_all);
  if (found.is_unknown()) {
    return Plan::awaiting(found.unknown());
  }
  const auto& [ref, binding] = *found;
  if (!binding) {
    entry["result"] = "Failed";
    entry["reason"] = "ReferencedBindingNotFound";
    return {};
  }
  entry["result"] = "Successful";
  const Time created = rebalancer.meta().created;
  if (parse_time(binding->text("spec.rescheduleTriggeredAt")) >= created) {
    return {};
  }
  // Timestamps are in whole seconds, and the scheduler acts on a trigger only if it is later than
  // `lastScheduledTime`.
  const Time last = parse_time(binding->text("status.lastScheduledTime")).value_or(Time());
  Json json = binding->json();
  set_field(json["spec"], "rescheduleTriggeredAt",
            kubeio::format_time(std::max(created, last + 1s)));
  return patch_if_changed(ref.type, *binding, json,
                          describe(rebalancer.ref(kinds::k_rebalancer)) + " lists it");
}

/// Deletes a finished WorkloadRebalancer once its `ttlSecondsAfterFinished` has passed.
Plan expire(View& view, const Object& rebalancer) {
  const auto finished = parse_time(rebalancer.text("status.finishTime"));
  if (!finished || !kubeio::has(rebalancer.json(), "spec.ttlSecondsAfterFinished")) {
    return {};
  }
  const Duration left = *finished + seconds_at(rebalancer.json(), "spec.ttlSecondsAfterFinished") -
                        view.server_time(k_control_plane);
  if (left > 0s) {
    return {.requeue_at = view.now() + left};
  }
  Step step = steps::remove(k_control_plane, kinds::k_rebalancer, rebalancer,
                            "its ttlSecondsAfterFinished has passed");
  step.write.if_resource_version = rebalancer.meta().resource_version;
  return Plan::of(std::move(step));
}

Plan reconcile_rebalancer(View& view, const ObjectRef& ref) {
  const auto rebalancer = view.get(k_control_plane, ref, ReadMode::watch_all);
  if (!rebalancer.is_present() || rebalancer->is_terminating()) {
    return rebalancer.is_unknown() ? Plan::awaiting(rebalancer.unknown()) : Plan();
  }
  Plan plan;
  Json observed = Json::array();
  for (auto& [key, entry] : entries_of(*rebalancer)) {
    if (text_at(entry, "result").empty()) {
      plan.merge(trigger(view, *rebalancer, entry));
    }
    observed.push_back(entry);
  }
  if (!plan.is_settled()) {
    return plan;
  }
  Json json = rebalancer->json();
  set_field(json["status"], "observedWorkloads", observed);
  json["status"]["observedGeneration"] = rebalancer->meta().generation;
  if (json == rebalancer->json()) {
    return expire(view, *rebalancer);
  }
  json["status"]["finishTime"] = kubeio::format_time(view.server_time(k_control_plane));
  return patch_if_changed(ref.type, *rebalancer, json,
                          "a reschedule has been triggered for its workloads", "status");
}

}  // namespace

Controller rebalancer_controller() {
  return {"rebalancers", k_control_plane, {.type = kinds::k_rebalancer}, reconcile_rebalancer};
}

}  // namespace core
