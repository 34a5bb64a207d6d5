#include "core/operations/promote/resource_template.hpp"

#include <algorithm>
#include <array>
#include <set>

#include <fmt/format.h>

#include "core/api/kinds.hpp"
#include "core/api/names.hpp"
#include "core/api/well_known_labels.hpp"
#include "core/api/work.hpp"
#include "core/helper/json_edit.hpp"
#include "core/helper/object_edit.hpp"
#include "core/helper/served_type.hpp"
#include "core/operations/promote/promotion.hpp"
#include "core/removal/data.hpp"
#include "core/works/desired_work.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

/// The starts of the label and annotation keys that describe an object in one cluster only.
/// Those in which a tool records what it applied hold a copy of the object, even of a Secret.
constexpr auto k_assigned_keys = std::to_array<std::string_view>({
    "argocd.argoproj.io/tracking-id",
    "autoscaling.alpha.kubernetes.io/conditions",
    "autoscaling.alpha.kubernetes.io/current-metrics",
    "banzaicloud.com/last-applied",
    "batch.kubernetes.io/job-tracking",
    "cloud.google.com/neg-status",
    "cni.projectcalico.org/containerID",
    "cni.projectcalico.org/podIP",
    "deprecated.daemonset.template.generation",
    "field.cattle.io/publicEndpoints",
    "ingress.kubernetes.io/backends",
    "kapp.k14s.io/original",
    "kubectl.kubernetes.io/last-applied-configuration",
    "kubernetes.io/metadata.name",
    "kustomize.toolkit.fluxcd.io/name",
    "metallb.io/ip-allocated-from-pool",
    "metallb.universe.tf/ip-allocated-from-pool",
    "objectset.rio.cattle.io/",
    "openshift.io/sa.scc.",
    "pv.kubernetes.io/",
    "volume.beta.kubernetes.io/storage-provisioner",
    "volume.kubernetes.io/",
});

/// Defaults that a control plane fills in and an older member does not know, and so drops.
constexpr auto k_newer_defaults = std::to_array<std::string_view>({
    "Job spec.manualSelector",
    "Job spec.podReplacementPolicy",
    "CronJob spec.jobTemplate.spec.podReplacementPolicy",
    "StatefulSet spec.persistentVolumeClaimRetentionPolicy",
    "StatefulSet spec.updateStrategy.rollingUpdate.maxUnavailable",
});

bool is_assigned_key(const std::string& key) {
  const std::string domain = "." + key.substr(0, key.find('/'));
  if (domain.ends_with(".karmada.io")) {
    return key != k_retain_replicas_label && key != removal::k_opt_in_annotation;
  }
  return std::any_of(k_assigned_keys.begin(), k_assigned_keys.end(),
                     [&](std::string_view start) { return key.starts_with(start); });
}

void drop_assigned_keys(Json& json, const char* field) {
  StringMap entries = kubeio::map_at(at(json, "metadata"), field);
  std::erase_if(entries, [](const auto& entry) { return is_assigned_key(entry.first); });
  json["metadata"].erase(field);
  if (!entries.empty()) {
    json["metadata"][field] = entries;
  }
}

/// Applies `edit` to each item of the list `spec.KEY`.
template <class Edit>
void edit_spec_items(Json& json, const char* key, Edit edit) {
  if (at(at(json, "spec"), key).is_array()) {
    std::for_each(json["spec"][key].begin(), json["spec"][key].end(), edit);
  }
}

void drop_pod_assignments(Json& pod) {
  const auto drop_token = [](Json& holder, const char* list) {
    if (at(holder, list).is_array()) {
      holder[list].erase_if(
          [](const Json& item) { return text_at(item, "name").starts_with("kube-api-access-"); });
      set_field(holder, list, at(holder, list));
    }
  };
  erase_at(pod, "spec", {"nodeName"});
  drop_token(pod["spec"], "volumes");
  for (const char* list : {"containers", "initContainers"}) {
    edit_spec_items(pod, list, [&](Json& container) { drop_token(container, "volumeMounts"); });
  }
}

void drop_job_assignments(Json& job) {
  if (kubeio::flag_at(job, "spec.manualSelector")) {
    return;
  }
  erase_at(job, "spec", {"selector"});
  if (at(job, "spec.template.metadata.labels").empty()) {
    erase_at(job, "spec.template.metadata", {"labels"});
  }
  // The name labels stay. A Job without labels would get those of its Pods, with the template's
  // UID.
  erase_at(job, "metadata.labels", {"controller-uid", "batch.kubernetes.io/controller-uid"});
}

void drop_assigned_fields(Json& json, const Object& object) {
  const std::string& kind = object.text("kind");
  const bool is_bound_by_controller =
      !object.annotation("pv.kubernetes.io/bound-by-controller").empty();
  if (kind == "Namespace") {
    json.erase("spec");
  } else if (kind == "Service") {
    erase_at(json, "spec", {"healthCheckNodePort"});
  } else if (kind == "Pod") {
    drop_pod_assignments(json);
  } else if (kind == "Job") {
    drop_job_assignments(json);
  } else if (kind == "StatefulSet") {
    edit_spec_items(json, "volumeClaimTemplates", [](Json& claim) { claim.erase("status"); });
  } else if (kind == "ServiceAccount") {
    set_field(json, "secrets", at(json, "secrets"));
  } else if (kind == "PersistentVolume") {
    erase_at(json, "spec.claimRef", {"uid", "resourceVersion"});
    if (is_bound_by_controller) {
      erase_at(json, "spec", {"claimRef"});
    }
  } else if (kind == "PersistentVolumeClaim" &&
             (is_bound_by_controller || object.text("spec.volumeName").starts_with("pvc-"))) {
    erase_at(json, "spec", {"volumeName"});
  }
}

Json without_assignments(const Object& object) {
  Json json = pruned(object);
  if (is_built_in(object.text("apiVersion"))) {
    drop_assigned_fields(json, object);
    json = without_nulls(std::move(json));
  } else {
    // `pruned` goes by the kind alone, and a custom resource may be named Job or Service.
    copy_at(json, object.json(), "", "spec");
  }
  erase_at(json, "metadata", {"generateName"});
  drop_assigned_keys(json, "labels");
  drop_assigned_keys(json, "annotations");
  return json;
}

void find_differences(const Json& wanted, const Json& stored, const std::string& path,
                      std::vector<std::string>& paths) {
  if (wanted == stored) {
    return;
  }
  if (wanted.is_object() && stored.is_object()) {
    std::set<std::string> keys;
    for (const Json* side : {&wanted, &stored}) {
      for (const auto& [key, value] : side->items()) {
        keys.insert(key);
      }
    }
    for (const std::string& key : keys) {
      find_differences(wanted[key], stored[key], path.empty() ? key : path + "." + key, paths);
    }
  } else if (wanted.is_array() && stored.is_array() && wanted.size() == stored.size()) {
    for (std::size_t i = 0; i < wanted.size(); ++i) {
      find_differences(wanted[i], stored[i], fmt::format("{}[{}]", path, i), paths);
    }
  } else {
    paths.push_back(path);
  }
}

/// The member keeps the labels and annotations that a template lacks, and a further annotation is
/// taken to be the bookkeeping of whichever tool applied the template.
void find_metadata_differences(const Object& wanted, const Object& stored,
                               std::vector<std::string>& paths) {
  for (const auto& [key, value] : stored.meta().labels.items()) {
    if (key != k_retain_replicas_label && wanted.meta().labels[key] != value) {
      paths.push_back("metadata.labels." + key);
    }
  }
  if (wanted.label(k_retain_replicas_label) == "true" &&
      stored.label(k_retain_replicas_label) != "true") {
    paths.push_back(std::string("metadata.labels.") + k_retain_replicas_label);
  }
  for (const auto& [key, value] : stored.meta().annotations.items()) {
    if (const Json* own = wanted.meta().annotations.find(key); own != nullptr && *own != value) {
      paths.push_back("metadata.annotations." + key);
    }
  }
}

}  // namespace

Json promoted_template(const Object& object, const std::string& member) {
  Json json = without_assignments(object);
  set_annotation(json, k_conflict_annotation, "overwrite");
  set_annotation(json, k_promoted_from_annotation, member);
  if (is_kind(object, kinds::k_namespace)) {
    set_label(json, k_skip_propagation_label, "true");
  }
  return json;
}

std::vector<std::string> template_differences(const Object& wanted, const Object& stored) {
  const Object comparable(without_assignments(stored));
  Json ours = wanted.json();
  Json theirs = comparable.json();
  for (Json* side : {&ours, &theirs}) {
    side->erase("metadata");
    if (is_kind(stored, kinds::k_deployment) && stored.label(k_retain_replicas_label) == "true") {
      erase_at(*side, "spec", {"replicas"});
    }
  }
  std::vector<std::string> paths;
  find_differences(ours, theirs, "", paths);
  std::erase_if(paths, [&](const std::string& path) {
    return !kubeio::has(ours, path) && std::count(k_newer_defaults.begin(), k_newer_defaults.end(),
                                                  wanted.text("kind") + " " + path) > 0;
  });
  find_metadata_differences(wanted, comparable, paths);
  return paths;
}

}  // namespace core
