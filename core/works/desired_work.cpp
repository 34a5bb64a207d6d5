#include "core/works/desired_work.hpp"

#include <fmt/format.h>

#include "core/api/hash.hpp"
#include "core/api/kinds.hpp"
#include "core/api/names.hpp"
#include "core/api/well_known_labels.hpp"
#include "core/api/work.hpp"
#include "core/api/work_name.hpp"
#include "core/engine/plan/steps.hpp"
#include "core/helper/json_edit.hpp"
#include "core/helper/object_edit.hpp"
#include "core/helper/rbac.hpp"
#include "core/interpreter/removed_scripts.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

constexpr const char* k_annotations = "metadata.annotations";

void prune_job(Json& job) {
  erase_at(job, "spec", {"ttlSecondsAfterFinished"});
  if (!kubeio::flag_at(job, "spec.manualSelector")) {
    erase_at(job, "spec.selector.matchLabels",
             {"controller-uid", "batch.kubernetes.io/controller-uid"});
    erase_at(job, "spec.template.metadata.labels",
             {"controller-uid", "batch.kubernetes.io/controller-uid", "job-name",
              "batch.kubernetes.io/job-name"});
  }
}

std::string key_list(const Json& map) {
  fmt::memory_buffer list;
  for (const auto& [key, value] : map.items()) {
    list.append(std::string_view(list.size() == 0 ? "" : ","));
    list.append(key);
  }
  return fmt::to_string(list);
}

Json with_entries(const Json& map, const Json& entries) {
  Json all = map.is_object() ? map : Json::object();
  for (const auto& [key, value] : entries.items()) {
    all.set(key, value);
  }
  return all;
}

/// Generates a Work's permanent ID in the format of the UUID that Karmada's webhook would assign.
/// The ID is derived from the template's UID and the Work's namespace and name, so that recreating
/// a Work does not change the label on the member object.
std::string derive_id(const DesiredWork& desired, const ObjectRef& ref) {
  const auto part = [&](int number) {
    return fnv1a(fmt::format("{} {} {} {}", number, desired.resource.uid(), ref.ns, ref.name));
  };
  return fmt::format("{:08x}-{:04x}-8{:03x}-8{:03x}-{:04x}{:08x}", part(0), part(1) >> 16U,
                     part(1) & 0xfffU, part(2) & 0xfffU, part(2) >> 16U, part(3));
}

Json build_manifest(const DesiredWork& desired, const ObjectRef& ref, const Json& id) {
  Json manifest = pruned(desired.resource);
  Json& labels = object_at(manifest, "metadata.labels");
  labels[k_managed_label] = "true";
  labels[k_work_id_label] = id;
  Json& annotations = object_at(manifest, k_annotations);
  annotations[k_template_uid_annotation] = desired.resource.uid();
  annotations[k_work_name_annotation] = ref.name;
  annotations[k_work_namespace_annotation] = ref.ns;
  annotations[k_managed_labels_annotation] = key_list(labels);
  // The key is added before the list is built, because the list includes this key.
  Json& list = annotations[k_managed_annotations_annotation];
  list = key_list(annotations);
  return manifest;
}

bool differs_in_config(const Object& before, const Object& after) {
  return before.uid() != after.uid() || before.is_terminating() != after.is_terminating() ||
         !kubeio::is_same_map(before.meta().labels, after.meta().labels) ||
         !kubeio::is_same_map(before.meta().annotations, after.meta().annotations) ||
         at(before.json(), "spec") != at(after.json(), "spec") ||
         read_cluster(before).is_ready() != read_cluster(after).is_ready();
}

Observed<std::shared_ptr<const Cluster>> read_cluster_config(View& view, const std::string& name) {
  const auto found =
      view.get(k_control_plane, {kinds::k_cluster, "", name}, k_cluster_config_changed);
  if (found.is_unknown()) {
    return found.unknown();
  }
  if (found.is_absent()) {
    return Absent();
  }
  return std::make_shared<const Cluster>(read_cluster(*found));
}

Required<bool> has_active_execution_namespace(View& view, const std::string& cluster) {
  const auto ns_object =
      view.get(k_control_plane, execution_namespace_ref(cluster), ReadMode::watch_all);
  if (ns_object.is_unknown()) {
    return ns_object.unknown();
  }
  return ns_object.is_present() && !ns_object->is_terminating();
}

}  // namespace

const Predicate k_cluster_config_changed{"setup", differs_in_config};

ObjectRef DesiredWork::ref() const {
  return work_ref(cluster, template_ref(resource), binding_name);
}

std::optional<Step> create_or_update_work(const DesiredWork& desired, const Object* existing,
                                          const std::string& reason) {
  const ObjectRef ref = existing != nullptr ? existing->ref({}) : desired.ref();
  const Object before = existing != nullptr ? *existing : Object();
  Json labels = with_entries(before.meta().labels, desired.labels);
  if (!labels.contains(k_work_id_label)) {
    labels[k_work_id_label] = derive_id(desired, ref);
  }
  Json annotations = with_entries(before.meta().annotations, desired.annotations);
  for (const char* key :
       {k_overrides_annotation, k_cluster_overrides_annotation, k_saved_binding_annotation}) {
    if (!desired.annotations.contains(key)) {
      annotations.erase(key);
    }
  }
  if (existing == nullptr && !desired.scripts.empty()) {
    annotations[k_scripts_annotation] = desired.scripts;
  }
  Json spec;
  spec["workload"]["manifests"].push_back(
      build_manifest(desired, ref, *labels.find(k_work_id_label)));
  if (desired.suspended) {
    spec["suspendDispatching"] = *desired.suspended;
  }
  if (desired.preserve) {
    spec["preserveResourcesOnDeletion"] = *desired.preserve;
  }
  const bool has_same_metadata = kubeio::is_same_map(labels, before.meta().labels) &&
                                 kubeio::is_same_map(annotations, before.meta().annotations) &&
                                 before.has_finalizer(k_work_finalizer);
  if (has_same_metadata && is_same_but_for_nulls(spec, at(before.json(), "spec"))) {
    return std::nullopt;
  }

  Json work = before.json();
  work["spec"] = std::move(spec);
  set_finalizer(work, k_work_finalizer, true);
  Json& metadata = work["metadata"];
  metadata.update({{"namespace", ref.ns},
                   {"name", ref.name},
                   {"labels", labels},
                   {"annotations", annotations}});
  if (existing != nullptr) {
    return steps::update(k_control_plane, kinds::k_work, before, work, reason);
  }
  if (desired.owner) {
    metadata["ownerReferences"] = controlled_by(*desired.owner);
  }
  return steps::create(k_control_plane, kinds::k_work, work, reason);
}

Json pruned(const Object& resource) {
  Json manifest = resource.json();
  erase_at(manifest, "", {"status"});
  erase_at(
      manifest, "metadata",
      {"uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp",
       "deletionGracePeriodSeconds", "managedFields", "selfLink", "ownerReferences", "finalizers"});
  const std::string kind = text_at(manifest, "kind");
  if (kind == "Deployment") {
    erase_at(manifest, k_annotations,
             {"deployment.kubernetes.io/revision", "deployment.kubernetes.io/revision-history"});
  } else if (kind == "Job") {
    prune_job(manifest);
  } else if (kind == "PersistentVolumeClaim") {
    erase_at(manifest, k_annotations, {"volume.kubernetes.io/selected-node"});
  } else if (kind == "Service" && text_at(manifest, "spec.clusterIP") != "None") {
    erase_at(manifest, "spec", {"clusterIP", "clusterIPs"});
  } else if (kind == "Secret" &&
             text_at(manifest, "type") == "kubernetes.io/service-account-token") {
    erase_at(manifest, k_annotations, {"kubernetes.io/service-account.uid"});
    manifest["data"] = nullptr;
  } else if (kind == "ServiceAccount" && at(manifest, "secrets").is_array()) {
    const std::string prefix = text_at(manifest, "metadata.name") + "-token-";
    manifest["secrets"].erase_if(
        [&](const Json& secret) { return text_at(secret, "name").starts_with(prefix); });
  }
  return manifest;
}

Observed<std::shared_ptr<const Cluster>> watch_cluster(View& view, const std::string& name) {
  return name.empty() ? Absent() : *view.derived<read_cluster_config>(name);
}

Required<bool> accepts_works(View& view, const Cluster& cluster) {
  return cluster.object.is_terminating()
             ? false
             : *view.derived<has_active_execution_namespace>(cluster.name);
}

}  // namespace core
