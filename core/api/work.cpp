#include "core/api/work.hpp"

#include "core/api/names.hpp"
#include "kubeio/base/text.hpp"

namespace core {

Work read_work(const Object& object) {
  Work work{.object = object,
            .preserve = kubeio::flag_at(object.json(), "spec.preserveResourcesOnDeletion"),
            .suspended = kubeio::flag_at(object.json(), "spec.suspendDispatching")};
  if (const Json& manifests = at(object.json(), "spec.workload.manifests"); manifests.is_array()) {
    work.manifests = std::vector<Object>(manifests.begin(), manifests.end());
  }
  return work;
}

std::optional<Object> first_manifest(const Object& work) {
  const auto manifests = items_at(work.json(), "spec.workload.manifests");
  return manifests.empty() ? std::nullopt : std::optional(Object(*manifests.front()));
}

TemplateRef template_of_work(const Object& work) {
  return template_ref(first_manifest(work).value_or(Object()));
}

bool is_temporary_work(const Object& work) {
  return !work.annotation(k_temporary_work_annotation).empty();
}

const std::string& original_work_name(const Object& work) {
  return is_temporary_work(work) ? work.annotation(k_temporary_work_annotation) : work.name();
}

bool is_recorded_as_unlabelled(const Object& object, const Work& work) {
  const std::string& uids = work.object.annotation(k_unlabelled_annotation);
  return !uids.empty() && kubeio::contains(kubeio::split(uids, ','), object.uid());
}

bool is_managed_by(const Object& object, const Work& work) {
  // The manifests of a Work that a user created directly may lack these annotations.
  const auto agrees = [&](const char* key, const std::string& value) {
    const std::string& annotated = object.annotation(key);
    return annotated.empty() || annotated == value;
  };
  return (object.label(k_managed_label) == "true" || is_recorded_as_unlabelled(object, work)) &&
         agrees(k_work_name_annotation, original_work_name(work.object)) &&
         agrees(k_work_namespace_annotation, work.object.ns());
}

bool is_kind(const Object& manifest, const ResourceType& type) {
  return manifest.text("kind") == type.kind && manifest.text("apiVersion") == type.api_version;
}

std::string describe_manifest(const Object& manifest) {
  return describe(manifest.ref({.kind = manifest.text("kind")}));
}

}  // namespace core
