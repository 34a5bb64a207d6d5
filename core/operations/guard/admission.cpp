#include "core/operations/guard/admission.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "core/api/kinds.hpp"
#include "core/helper/find_work.hpp"
#include "core/operations/guard/advance_holds.hpp"
#include "core/operations/guard/begin_holds.hpp"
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

}  // namespace

std::optional<AdmittedHold> hold_on_admission(View& view, const Json& request) {
  if (text_at(request, "kind.group") != kinds::k_binding.group()) {
    return std::nullopt;
  }
  const Binding stored = read_binding(Object(at(request, "oldObject")));
  Binding binding = read_binding(Object(at(request, "object")));
  // See `mark_confirmed_deletions` for why the last case is left to the controller.
  if (binding.object.is_terminating() || !evictions_ended_by_others(binding).empty()) {
    return std::nullopt;
  }
  std::vector<TargetCluster> evicted = stored.clusters;
  std::erase_if(evicted, [&](const TargetCluster& target) {
    return binding.eviction_from(target.name) == nullptr ||
           stored.eviction_from(target.name) != nullptr || !is_in_time(view, binding, target.name);
  });
  // Karmada has not acted on the eviction yet, just as if each copy had an advance hold.
  const std::vector<TargetCluster> advance_holds = binding.advance_holds;
  add_advance_holds(binding.advance_holds, evicted);
  BindingTargets next = read_binding_targets(binding);
  if (hold_evicted_copies(view, binding, {}, GuardMode::watch, next)) {
    return std::nullopt;
  }
  std::erase_if(evicted, [&](const TargetCluster& target) {
    const Eviction* eviction = next.eviction_from(target.name);
    return eviction == nullptr || !eviction->task.is_guard_hold();
  });
  if (evicted.empty()) {
    return std::nullopt;
  }
  // The webhook ends no hold, so it has nothing to wait for.
  static_cast<void>(update_advance_holds(view, binding, GuardMode::watch, next));
  add_advance_holds(next.advance_holds, advance_holds);
  Json json = binding.object.json();
  write_binding_targets(json, next);
  Json patch = Json::array();
  patch.push_back({{"op", "add"}, {"path", "/spec"}, {"value", at(json, "spec")}});
  patch.push_back({{"op", "add"},
                   {"path", "/metadata/annotations"},
                   {"value", at(json, "metadata.annotations")}});
  return AdmittedHold{
      patch, fmt::format("{}: its copy on {} is held as Karmada evicts it", describe(binding.ref()),
                         kubeio::join(target_names(evicted), " and "))};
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
