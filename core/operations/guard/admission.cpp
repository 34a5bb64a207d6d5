#include "core/operations/guard/admission.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "core/api/kinds.hpp"
#include "core/engine/plan/field_patch.hpp"
#include "core/helper/find_work.hpp"
#include "core/operations/guard/advance_holds.hpp"
#include "core/operations/guard/begin_holds.hpp"
#include "core/operations/guard/dependency_holds.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

/// Adds the clusters that `holds` lacks.
void add_advance_holds(std::vector<TargetCluster>& holds, const std::vector<TargetCluster>& more) {
  for (const TargetCluster& held : more) {
    if (find_target(holds, held.name) == nullptr) {
      holds.push_back(held);
    }
  }
  std::sort(holds.begin(), holds.end());
}

/// Whether a hold in this write keeps the copy, and keeps a `Directly` replacement from starting
/// beside it. The releases that call that purge mode `Immediately` would start the replacement.
bool is_in_time(View& view, const Binding& binding, const std::string& cluster) {
  const auto tasks = items_at(binding.object.json(), "spec.gracefulEvictionTasks");
  const auto work = work_of_binding(view, binding, cluster);
  return work.is_present() && !work->is_terminating() &&
         std::none_of(tasks.begin(), tasks.end(), [&](const Json* task) {
           return text_at(*task, "fromCluster") == cluster &&
                  text_at(*task, "purgeMode") == "Immediately";
         });
}

/// Edits `next` so that it holds the targets that this write evicts, and returns their names.
std::vector<std::string> hold_evicted_targets(View& view, const Binding& stored, Binding binding,
                                              BindingTargets& next) {
  std::vector<TargetCluster> evicted = stored.clusters;
  std::erase_if(evicted, [&](const TargetCluster& target) {
    return binding.eviction_from(target.name) == nullptr ||
           stored.eviction_from(target.name) != nullptr || !is_in_time(view, binding, target.name);
  });
  // Karmada has not acted on the eviction yet, just as if each copy had an advance hold.
  add_advance_holds(binding.advance_holds, evicted);
  BindingTargets held = read_binding_targets(binding);
  if (evicted.empty() || hold_evicted_copies(view, binding, {}, GuardMode::watch, held)) {
    return {};
  }
  std::erase_if(evicted, [&](const TargetCluster& target) {
    const Eviction* eviction = held.eviction_from(target.name);
    return eviction == nullptr || !eviction->task.is_guard_hold();
  });
  if (!evicted.empty()) {
    // The webhook ends no hold, so it has nothing to wait for.
    static_cast<void>(update_advance_holds(view, binding, GuardMode::watch, held));
    add_advance_holds(held.advance_holds, next.advance_holds);
    next = std::move(held);
  }
  return target_names(evicted);
}

/// Edits `next` so that it holds a dependency on the clusters that this write takes out of its
/// `spec.requiredBy` because a parent is evicted, and returns their names.
std::vector<std::string> hold_dropped_dependency(View& view, const Binding& stored,
                                                 const Binding& binding, BindingTargets& next) {
  BindingTargets held = read_binding_targets(binding);
  static_cast<void>(hold_as_dependency(view, binding, GuardMode::watch, held));
  std::vector<std::string> clusters;
  for (const Eviction& eviction : held.evictions) {
    const std::string& name = eviction.task.cluster;
    if (stored.destination(name) != nullptr && binding.destination(name) == nullptr &&
        !next.has_target_or_task(name)) {
      next.evictions.push_back(eviction);
      clusters.push_back(name);
    }
  }
  return clusters;
}

}  // namespace

std::optional<AdmittedHold> hold_on_admission(View& view, const Json& request) {
  if (text_at(request, "kind.group") != kinds::k_binding.group()) {
    return std::nullopt;
  }
  const Binding stored = read_binding(Object(at(request, "oldObject")));
  const Binding binding = read_binding(Object(at(request, "object")));
  // See `mark_confirmed_deletions` for why the last case is left to the controller.
  if (binding.object.is_terminating() || !evictions_ended_by_others(binding).empty()) {
    return std::nullopt;
  }
  BindingTargets next = read_binding_targets(binding);
  const char* cause = "it";
  std::vector<std::string> held = hold_evicted_targets(view, stored, binding, next);
  if (held.empty()) {
    cause = "a workload that needs it";
    held = hold_dropped_dependency(view, stored, binding, next);
  }
  if (held.empty()) {
    return std::nullopt;
  }
  Json json = binding.object.json();
  write_binding_targets(json, next);
  return AdmittedHold{steps::spec_and_annotations_patch(json),
                      fmt::format("{}: its copy on {} is held as Karmada evicts {}",
                                  describe(binding.ref()), kubeio::join(held, " and "), cause)};
}

Json admission_response(const Json& request, const std::optional<AdmittedHold>& hold) {
  Json response = {{"uid", text_at(request, "uid")}, {"allowed", true}};
  if (hold) {
    response["patchType"] = "JSONPatch";
    response["patch"] = kubeio::encode_base64(kubeio::to_text(hold->patch));
  }
  return {
      {"apiVersion", "admission.k8s.io/v1"}, {"kind", "AdmissionReview"}, {"response", response}};
}

}  // namespace core
