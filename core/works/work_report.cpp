#include "core/works/work_report.hpp"

#include <algorithm>
#include <cstdlib>

#include "core/api/condition.hpp"
#include "core/api/well_known_labels.hpp"
#include "core/helper/served_type.hpp"
#include "core/interpreter/removed_scripts.hpp"

namespace core {

std::int64_t applied_generation(const Object& work) {
  return condition_in(work.json()["status"], k_applied_condition)["observedGeneration"].integer();
}

bool has_never_been_applied(const Work& work) {
  const auto applied = find_condition(work.object, k_applied_condition);
  return applied && applied->status == "False" &&
         !kubeio::has(work.object.json(), "status.manifestStatuses");
}

bool may_be_applied(const Work& work) {
  // The condition has one reason for every failure, so only its message tells of a conflict. The
  // second phrase is that of Karmada's controllers.
  const std::string message =
      find_condition(work.object, k_applied_condition).value_or(Condition()).message;
  const bool is_conflict =
      message.find(k_conflict_message) != std::string::npos ||
      message.find("Karmada will not manage this resource") != std::string::npos;
  return !is_conflict || !has_never_been_applied(work);
}

const Json& manifest_status(const Object& work) {
  static const Json k_none;
  const Json& statuses = at(work.json(), "status.manifestStatuses");
  return statuses.is_array() && !statuses.empty() ? statuses.front() : k_none;
}

bool is_status_current(const Object& work) {
  if (const auto generation = applied_generation(work); generation != 0) {
    return generation == work.meta().generation;
  }
  const auto manifest = first_manifest(work);
  const Json& status = at(manifest_status(work), "status");
  if (!manifest || !kubeio::has(status, "resourceTemplateGeneration")) {
    return !manifest_status(work).is_null();
  }
  const std::int64_t sent =
      std::strtoll(manifest->annotation(k_template_generation_annotation).c_str(), nullptr, 10);
  const bool sets_replicas = manifest->text("apiVersion").starts_with("apps/") &&
                             manifest->label(k_retain_replicas_label) != "true";
  const bool has_replicas =
      integer_at(status, "availableReplicas") >= integer_at(manifest->json(), "spec.replicas");
  return integer_at(status, "resourceTemplateGeneration") >= sent &&
         (has_replicas || !sets_replicas);
}

Required<bool> has_unknown_health(View& view, const WorkInputs& inputs,
                                  const std::vector<ClusterWork>& cluster_works) {
  if (inputs.interpreter.has_removed_script(scripts::k_interpret_health)) {
    return true;
  }
  const std::string group = inputs.type.group();
  if (inputs.interpreter.is_healthy || group.find('.') == std::string::npos) {
    return false;
  }
  const auto definition = view.get(k_control_plane, crd_ref(inputs.type), ReadMode::watch);
  if (definition.is_unknown()) {
    return definition.unknown();
  }
  if (definition.is_absent() && group.ends_with(".k8s.io")) {  // A built-in API.
    return false;
  }
  const auto versions = definition.is_present() ? items_at(definition->json(), "spec.versions")
                                                : std::vector<const Json*>();
  const auto declares_status = [](const Json* one) {
    return kubeio::has(*one, "subresources.status");
  };
  const auto reports_status = [](const ClusterWork& one) {
    return !at(manifest_status(one.work), "status").empty();
  };
  return std::any_of(versions.begin(), versions.end(), declares_status) ||
         std::any_of(cluster_works.begin(), cluster_works.end(), reports_status);
}

}  // namespace core
