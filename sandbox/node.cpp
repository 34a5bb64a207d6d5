#include "sandbox/node.hpp"

#include "kubeio/base/text.hpp"
#include "sandbox/kinds.hpp"

namespace sandbox {
namespace {

using kubeio::Write;

constexpr const char* k_driver = "sandbox.musterctl.karmada.io";
constexpr const char* k_provisioned_by = "pv.kubernetes.io/provisioned-by";

Write creation(const kubeio::ResourceType& type, const std::string& name, Json body) {
  body["apiVersion"] = type.api_version;
  body["kind"] = type.kind;
  body["metadata"]["name"] = name;
  return {.ref = {type, "", name}, .body = Object(std::move(body))};
}

Json ready_node(const std::string& name, Time now) {
  const Json resources = {
      {"cpu", "16"}, {"memory", "64Gi"}, {"ephemeral-storage", "100Gi"}, {"pods", "110"}};
  const Json ready = {{"type", "Ready"},
                      {"status", "True"},
                      {"reason", "KubeletReady"},
                      {"lastTransitionTime", kubeio::format_time(now)}};
  Json node;
  node["metadata"]["labels"] = {{"kubernetes.io/hostname", name}, {"kubernetes.io/os", "linux"}};
  node["status"] = {
      {"capacity", resources}, {"allocatable", resources}, {"conditions", Json::array({ready})}};
  return node;
}

}  // namespace

bool is_marked_unready(const Object& object) {
  return object.annotation(k_unready_annotation) == "true";
}

std::vector<Write> registrations(const std::string& node, Time now) {
  Json storage;
  storage["metadata"]["annotations"]["storageclass.kubernetes.io/is-default-class"] = "true";
  storage["provisioner"] = k_driver;
  Json ingress;
  ingress["metadata"]["annotations"]["ingressclass.kubernetes.io/is-default-class"] = "true";
  ingress["spec"]["controller"] = std::string(k_driver) + "/none";
  return {creation(kinds::k_storage_class, k_default_class, storage),
          creation(kinds::k_ingress_class, k_default_class, ingress),
          creation(kinds::k_node, node, ready_node(node, now))};
}

Write patch_of(const Object& object, const kubeio::ResourceType& type, const std::string& part,
               Json value) {
  Json patch;
  patch["metadata"]["resourceVersion"] = object.meta().resource_version;
  patch[part] = std::move(value);
  return {.verb = kubeio::Verb::patch,
          .ref = object.ref(type),
          .subresource = part == "status" ? part : "",
          .body = Object(std::move(patch))};
}

std::optional<Write> untaint(const Object& node) {
  const auto taints = kubeio::items_at(node.json(), "spec.taints");
  Json kept = Json::array();
  for (const Json* taint : taints) {
    if (kubeio::text_at(*taint, "key") != "node.kubernetes.io/not-ready") {
      kept.push_back(*taint);
    }
  }
  if (kept.size() == taints.size()) {
    return std::nullopt;
  }
  return patch_of(node, kinds::k_node, "spec", {{"taints", kept}});
}

std::optional<Write> provision(const Object& claim, const Object& storage_class) {
  // The PersistentVolume controller sets this annotation to request dynamic provisioning.
  const std::string& provisioner = claim.annotation("volume.kubernetes.io/storage-provisioner");
  if (provisioner.empty() || !claim.text("spec.volumeName").empty() || claim.is_terminating()) {
    return std::nullopt;
  }
  const std::string name = "pvc-" + claim.uid();
  Json volume;
  volume["metadata"]["annotations"][k_provisioned_by] = provisioner;
  volume["spec"] = {
      {"capacity", kubeio::at(claim.json(), "spec.resources.requests")},
      {"accessModes", kubeio::at(claim.json(), "spec.accessModes")},
      {"volumeMode", kubeio::at(claim.json(), "spec.volumeMode")},
      {"storageClassName", storage_class.name()},
      {"persistentVolumeReclaimPolicy", storage_class.text("reclaimPolicy")},
      {"csi", {{"driver", k_driver}, {"volumeHandle", name}}},
      {"claimRef", {{"namespace", claim.ns()}, {"name", claim.name()}, {"uid", claim.uid()}}}};
  return creation(kinds::k_volume, name, std::move(volume));
}

std::optional<Write> reclaim(const Object& volume) {
  if (volume.text("spec.csi.driver") != k_driver || volume.text("status.phase") != "Released" ||
      volume.text("spec.persistentVolumeReclaimPolicy") != "Delete" || volume.is_terminating()) {
    return std::nullopt;
  }
  return Write{.verb = kubeio::Verb::remove,
               .ref = volume.ref(kinds::k_volume),
               .if_uid = volume.uid(),
               .if_resource_version = volume.meta().resource_version};
}

std::optional<Write> assign_address(const Object& service) {
  if (service.text("spec.type") != "LoadBalancer") {
    return std::nullopt;
  }
  Json ingress;
  if (!is_marked_unready(service)) {
    // 203.0.113.0/24 is reserved for documentation.
    const std::size_t host = std::hash<std::string>()(service.uid()) % 254 + 1;
    ingress.push_back({{"ip", "203.0.113." + std::to_string(host)}, {"ipMode", "VIP"}});
  }
  if (ingress == kubeio::at(service.json(), "status.loadBalancer.ingress")) {
    return std::nullopt;
  }
  return patch_of(service, kinds::k_service, "status", {{"loadBalancer", {{"ingress", ingress}}}});
}

}  // namespace sandbox
