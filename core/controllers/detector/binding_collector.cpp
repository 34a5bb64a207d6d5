#include "core/controllers/detector/binding_collector.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "core/engine/plan/events.hpp"
#include "core/engine/plan/steps.hpp"
#include "core/helper/find_template.hpp"
#include "core/helper/object_edit.hpp"
#include "core/helper/served_type.hpp"

namespace core {
namespace {

constexpr const char* k_aggregated_annotation = "musterctl.karmada.io/aggregated-api";
/// How long to wait before deleting a binding. The informers of CRDs and templates can lag behind
/// the informer of bindings, and this is longer than that lag.
constexpr Duration k_collection_grace = 15s;

bool is_owned_by_template(const Binding& binding) {
  const auto& owners = binding.object.meta().owners;
  return !owners.empty() && std::all_of(owners.begin(), owners.end(), [&](const auto& owner) {
    return owner.uid == binding.resource.uid;
  });
}

/// A template under foreground deletion counts as deleted, because it stays until its binding is
/// deleted.
bool is_deleted(const Observed<Object>& resource_template) {
  return resource_template.is_absent() ||
         (resource_template.is_present() && resource_template->is_terminating() &&
          resource_template->has_finalizer("foregroundDeletion"));
}

}  // namespace

Required<bool> is_uncollectable(View& view, const Binding& binding) {
  const TemplateRef& resource = binding.resource;
  const auto type = view.type_of(k_control_plane, resource.api_version, resource.kind);
  if (!type.is_absent() || !is_owned_by_template(binding)) {
    return type.is_unknown() ? Required<bool>(type.unknown()) : false;
  }
  const auto found = find_template(view, resource);
  if (found.is_unknown()) {
    return found.unknown();
  }
  if (found.is_absent() && is_of_aggregated_api(binding) &&
      !type_in_any_version(view, k_control_plane, resource.api_version, resource.kind,
                           ReadMode::watch_all)
           .is_present()) {
    return unserved_template(resource);
  }
  return is_deleted(found);
}

Plan collect_binding(View& view, const Binding& binding) {
  if (!is_deleted(find_template(view, binding.resource))) {
    return {};
  }
  rediscover(view, k_control_plane);
  const auto is_left = is_uncollectable(view, binding);
  if (!is_left.is_present() || !*is_left) {
    return {};
  }
  const std::string reason = fmt::format(
      "its template is deleted, but the garbage collector cannot delete the binding because {} "
      "({}) is not served",
      binding.resource.kind, binding.resource.api_version);
  if (const Time due = view.since(reason) + k_collection_grace; view.now() < due) {
    return Plan::waiting(
               {.object = describe(binding.ref()), .cause = "it is about to be deleted: " + reason})
        .requeue_by(due);
  }
  Step removal = steps::remove(k_control_plane, binding.type(), binding.object, reason);
  // To orphan a binding, the garbage collector removes its owner reference. The resourceVersion
  // precondition keeps a binding that was orphaned after it was read.
  removal.write.if_resource_version = binding.object.meta().resource_version;
  return {.steps = {std::move(removal)},
          .events = {
              binding_event(view, binding, {"BindingDeleted", "Deleted the binding: " + reason})}};
}

bool is_of_aggregated_api(const Binding& binding) {
  return !binding.object.annotation(k_aggregated_annotation).empty();
}

void mark_aggregated_api(View& view, const ResourceType& type, Json& binding) {
  if (is_built_in(type.api_version)) {
    return;
  }
  const auto service = view.get(k_control_plane, api_service_ref(type), ReadMode::watch_all);
  if (service.is_present()) {
    set_annotation(binding, k_aggregated_annotation,
                   kubeio::has(service->json(), "spec.service") ? "true" : "");
  }
}

}  // namespace core
