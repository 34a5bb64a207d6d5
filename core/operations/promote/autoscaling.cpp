#include "core/operations/promote/autoscaling.hpp"

#include <fmt/format.h>

#include "core/api/kinds.hpp"
#include "core/api/well_known_labels.hpp"
#include "core/helper/object_edit.hpp"
#include "core/helper/served_type.hpp"
#include "core/interpreter/kind_interpreter.hpp"
#include "kubeio/meta/resource_names.hpp"

namespace core {
namespace {

std::optional<Object> autoscaler_of(Survey& survey, const ResourceType& type, const Object& live) {
  const bool may_scale = type.group() == "apps" || type.kind == "ReplicationController" ||
                         !is_built_in(type.api_version);
  const auto autoscalers =
      kubeio::find_resource(survey.member_apis, "horizontalpodautoscalers.autoscaling");
  if (!may_scale || !type.namespaced || !autoscalers) {
    return std::nullopt;
  }
  for (const Object& autoscaler :
       survey.list(survey.promotion.member, {autoscalers->type, live.ns()})) {
    if (autoscaler.text("spec.scaleTargetRef.kind") == type.kind &&
        autoscaler.text("spec.scaleTargetRef.name") == live.name()) {
      return autoscaler;
    }
  }
  return std::nullopt;
}

Json with_retained_replicas(const ResourceType& type, Json json) {
  if (type == kinds::k_deployment) {
    set_label(json, k_retain_replicas_label, "true");
  }
  return json;
}

/// Tries the kind's `Retain` on a template that has other replicas than the member's object. For a
/// custom resource that keeps its replicas in another field, any `Retain` counts.
bool retains_replicas(const Interpreter& interpreter, const ResourceType& type,
                      const Object& live) {
  if (!interpreter.retain || !kubeio::has(live.json(), "spec.replicas")) {
    return static_cast<bool>(interpreter.retain);
  }
  const std::int64_t replicas = integer_at(live.json(), "spec.replicas");
  Json desired = with_retained_replicas(type, live.json());
  desired["spec"]["replicas"] = replicas + 1;
  return interpreter.retain(desired, live) && integer_at(desired, "spec.replicas") == replicas;
}

}  // namespace

std::string why_autoscaling_is_reverted(Survey& survey, const ResourceType& type,
                                        const Object& live) {
  const auto autoscaler = autoscaler_of(survey, type, live);
  const auto interpreter =
      autoscaler ? survey.known(interpreter_for(survey.view, type.api_version, type.kind))
                 : std::nullopt;
  if (!interpreter || retains_replicas(*interpreter, type, live)) {
    return "";
  }
  return fmt::format(
      "HorizontalPodAutoscaler {} scales it, and Karmada would revert that until a "
      "ResourceInterpreterCustomization retains the replicas of a {}",
      autoscaler->name(), type.kind);
}

void retain_autoscaled_replicas(Survey& survey, PromotedObject& object) {
  if (autoscaler_of(survey, object.type, object.live)) {
    object.resource_template =
        Object(with_retained_replicas(object.type, object.resource_template.json()));
  }
}

}  // namespace core
