#include "core/api/work.hpp"

#include "core/api/names.hpp"
#include "kubeio/base/text.hpp"

namespace core {

Work read_work(const Object& object) {
  Work work{.object = object,
            .preserve = kubeio::flag_at(object.json(), "spec.preserveResourcesOnDeletion"),
            .suspended = kubeio::flag_at(object.json(), "spec.suspendDispatching")};
  if (const Json& manifests = kubeio::at(object.json(), "spec.workload.manifests");
      manifests.is_array()) {
    work.manifests = std::vector<Object>(manifests.begin(), manifests.end());
  }
  return work;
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
  const std::string& original = work.object.annotation(k_temporary_work_annotation);
  return (object.label(k_managed_label) == "true" || is_recorded_as_unlabelled(object, work)) &&
         agrees(k_work_name_annotation, original.empty() ? work.object.name() : original) &&
         agrees(k_work_namespace_annotation, work.object.ns());
}

std::string describe_manifest(const Object& manifest) {
  return describe(manifest.ref({.kind = manifest.text("kind")}));
}

}  // namespace core
