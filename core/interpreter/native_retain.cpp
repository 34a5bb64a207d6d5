// Retain for Kubernetes' own kinds: the fields that a member sets itself, and that an update must
// keep. Karmada's counterpart is its native interpreter's retain.go.

#include <algorithm>
#include <array>
#include <string_view>

#include "core/api/well_known_labels.hpp"
#include "core/helper/json_edit.hpp"
#include "core/interpreter/kind_interpreter.hpp"

namespace core {
namespace {

using kubeio::at;
using kubeio::items_at;
using kubeio::text_at;

/// Copies a field into each item of a list in `spec`, from the live item of the same name.
void copy_into_items(Json& desired, const Json& live, const char* list, const char* key,
                     bool overwrite) {
  if (!at(at(desired, "spec"), list).is_array()) {
    return;
  }
  for (Json& item : desired["spec"][list]) {
    for (const Json* theirs : items_at(at(live, "spec"), list)) {
      if (text_at(*theirs, "name") == text_at(item, "name") &&
          (overwrite || !kubeio::has(item, key))) {
        copy_at(item, *theirs, "", key);
      }
    }
  }
}

void retain_service(Json& desired, const Json& live) {
  const std::string type = text_at(desired, "spec.type");
  if (type != "ExternalName") {
    copy_at(desired, live, "spec", "clusterIP");
    copy_at(desired, live, "spec", "clusterIPs");
  }
  if (type == "NodePort" || type == "LoadBalancer") {
    copy_into_items(desired, live, "ports", "nodePort", false);
  }
  if (type == "LoadBalancer" && text_at(desired, "spec.externalTrafficPolicy") == "Local") {
    copy_at(desired, live, "spec", "healthCheckNodePort");
  }
}

void retain_account(Json& desired, const Json& live) {
  for (const char* list : {"secrets", "imagePullSecrets"}) {
    Json all = at(desired, list).is_array() ? desired[list] : Json::array();
    for (const Json* theirs : items_at(live, list)) {
      if (std::none_of(all.begin(), all.end(), [&](const Json& ours) {
            return text_at(ours, "name") == text_at(*theirs, "name");
          })) {
        all.push_back(*theirs);
      }
    }
    desired[list] = all.empty() ? Json() : std::move(all);
  }
}

void retain_pod(Json& desired, const Json& live) {
  for (const char* key : {"nodeName", "serviceAccountName", "volumes"}) {
    copy_at(desired, live, "spec", key);
  }
  copy_into_items(desired, live, "containers", "volumeMounts", true);
  copy_into_items(desired, live, "initContainers", "volumeMounts", true);
}

/// Keeps the bound volume, and also the StorageClass if the manifest names none. The member may
/// assign its default class after the claim was created, and the field is immutable once set.
void retain_claim(Json& desired, const Json& live) {
  copy_at(desired, live, "spec", "volumeName");
  if (!kubeio::has(desired, "spec.storageClassName")) {
    copy_at(desired, live, "spec", "storageClassName");
  }
}

void retain_job(Json& desired, const Json& live) {
  copy_at(desired, live, "spec.selector", "matchLabels");
  copy_at(desired, live, "spec.template.metadata", "labels");
}

void retain_deployment(Json& desired, const Json& live) {
  if (kubeio::map_at(desired, "metadata.labels")[k_retain_replicas_label] == "true") {
    copy_at(desired, live, "spec", "replicas");
  }
}

void retain_secret(Json& desired, const Json& live) {
  if (text_at(desired, "type") == "kubernetes.io/service-account-token") {
    copy_at(desired, live, "", "data");
  }
}

/// The member's controller fills in the rules of an aggregated ClusterRole, and would overwrite any
/// others.
void retain_cluster_role(Json& desired, const Json& live) {
  if (kubeio::has(desired, "aggregationRule")) {
    desired["rules"] = at(live, "rules");
  }
}

struct Retention {
  std::string_view api_version;
  std::string_view kind;
  void (*retain)(Json& desired, const Json& live);
};

constexpr auto k_retentions = std::to_array<Retention>({
    {"v1", "Service", retain_service},
    {"v1", "ServiceAccount", retain_account},
    {"v1", "Secret", retain_secret},
    {"v1", "Pod", retain_pod},
    {"v1", "PersistentVolumeClaim", retain_claim},
    {"v1", "PersistentVolume",
     [](Json& desired, const Json& live) { copy_at(desired, live, "spec", "claimRef"); }},
    {"apps/v1", "Deployment", retain_deployment},
    {"batch/v1", "Job", retain_job},
    {"rbac.authorization.k8s.io/v1", "ClusterRole", retain_cluster_role},
});

}  // namespace

void add_native_retain(Interpreter& interpreter, const std::string& api_version,
                       const std::string& kind) {
  for (const Retention& entry : k_retentions) {
    if (entry.api_version == api_version && entry.kind == kind) {
      interpreter.retain = [retain = entry.retain](Json& desired, const Object& live) {
        retain(desired, live.json());
        return Result<>();
      };
    }
  }
}

}  // namespace core
