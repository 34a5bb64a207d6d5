#include "core/interpreter/pod_spec.hpp"

#include <algorithm>
#include <map>

#include "core/helper/json_edit.hpp"
#include "kubeio/meta/quantity.hpp"

namespace core {
namespace {

using kubeio::Quantity;

using Amounts = std::map<std::string, Quantity::Milli>;

Result<Quantity> read_quantity(const Json& value) {
  return kubeio::parse_quantity(value.is_string() ? text_at(value, "") : kubeio::to_text(value));
}

void read_amounts(Amounts& amounts, const Json& resources) {
  for (const auto& [name, value] : resources.items()) {
    if (const auto quantity = read_quantity(value); quantity && resources.is_object()) {
      // Every resource except CPU is rounded up to whole units.
      amounts[name] = name == "cpu" ? quantity->milli : (quantity->milli + 999) / 1000 * 1000;
    }
  }
}

/// A missing request defaults to the limit.
Amounts requests_of(const Json& container) {
  Amounts amounts;
  read_amounts(amounts, at(container, "resources.limits"));
  read_amounts(amounts, at(container, "resources.requests"));
  return amounts;
}

Json resource_request(const Json& pod_spec) {
  Amounts total;
  for (const Json* container : items_at(pod_spec, "containers")) {
    for (const auto& [name, amount] : requests_of(*container)) {
      total[name] += amount;
    }
  }
  for (const Json* container : items_at(pod_spec, "initContainers")) {
    for (const auto& [name, amount] : requests_of(*container)) {
      total[name] = std::max(total[name], amount);
    }
  }
  Amounts overhead;
  read_amounts(overhead, at(pod_spec, "overhead"));
  for (const auto& [name, amount] : overhead) {
    total[name] += amount;
  }
  Json request;
  for (const auto& [name, amount] : total) {
    const bool is_bytes =
        name == "memory" || name == "ephemeral-storage" || name.starts_with("hugepages-");
    // Bytes that are not a multiple of 1024 are written in decimal form. That matches Karmada's
    // bindings, where 1000000000 becomes 1G once it has been read back.
    const bool is_binary = is_bytes && (amount / 1000) % 1024 == 0;
    if (amount > 0) {
      request[name] = kubeio::format_quantity(
          {amount, is_binary ? Quantity::Format::binary : Quantity::Format::decimal});
    }
  }
  return request;
}

}  // namespace

Json pod_requirements(const Json& pod_spec) {
  Json requirements;
  for (const auto& [key, path] :
       {std::pair{"nodeSelector", "nodeSelector"},
        {"tolerations", "tolerations"},
        {"hardNodeAffinity",
         "affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution"}}) {
    if (!at(pod_spec, path).empty()) {
      requirements["nodeClaim"][key] = at(pod_spec, path);
    }
  }
  if (Json request = resource_request(pod_spec); !request.is_null()) {
    requirements["resourceRequest"] = std::move(request);
  }
  return requirements;
}

std::vector<Dependency> pod_dependencies(const Json& pod_spec, const std::string& ns) {
  std::vector<Dependency> found;
  const auto add = [&](const char* kind, const Json& holder, const std::string& path) {
    if (std::string name = text_at(holder, path); !name.empty()) {
      found.push_back({"v1", kind, ns, std::move(name)});
    }
  };
  if (text_at(pod_spec, "serviceAccountName") != "default") {
    add("ServiceAccount", pod_spec, "serviceAccountName");
  }
  for (const Json* secret : items_at(pod_spec, "imagePullSecrets")) {
    add("Secret", *secret, "name");
  }
  for (const char* list : {"initContainers", "containers", "ephemeralContainers"}) {
    for (const Json* container : items_at(pod_spec, list)) {
      for (const Json* source : items_at(*container, "envFrom")) {
        add("ConfigMap", *source, "configMapRef.name");
        add("Secret", *source, "secretRef.name");
      }
      for (const Json* variable : items_at(*container, "env")) {
        add("ConfigMap", *variable, "valueFrom.configMapKeyRef.name");
        add("Secret", *variable, "valueFrom.secretKeyRef.name");
      }
    }
  }
  for (const Json* volume : items_at(pod_spec, "volumes")) {
    add("PersistentVolumeClaim", *volume, "persistentVolumeClaim.claimName");
    add("ConfigMap", *volume, "configMap.name");
    for (const char* path :
         {"secret.secretName", "azureFile.secretName", "csi.nodePublishSecretRef.name"}) {
      add("Secret", *volume, path);
    }
    for (const std::string driver :
         {"cephfs", "cinder", "flexVolume", "iscsi", "rbd", "scaleIO", "storageos"}) {
      add("Secret", *volume, driver + ".secretRef.name");
    }
    for (const Json* source : items_at(*volume, "projected.sources")) {
      add("ConfigMap", *source, "configMap.name");
      add("Secret", *source, "secret.name");
    }
  }
  return found;
}

Result<Object> canonical_requirements(const Json& requirements) {
  Json stored = without_zeros(pick(requirements, {"namespace", "priorityClassName"}));
  if (const Json& claim = at(requirements, "nodeClaim"); claim.is_object()) {
    stored["nodeClaim"] = pick(claim, {"hardNodeAffinity", "nodeSelector", "tolerations"});
    if (claim["tolerations"].is_array()) {
      for (Json& toleration : stored["nodeClaim"]["tolerations"]) {
        toleration = pick(toleration, {"key", "operator", "value", "effect", "tolerationSeconds"});
      }
    }
  }
  for (const auto& [name, value] : at(requirements, "resourceRequest").items()) {
    const auto quantity = read_quantity(value);
    if (!quantity) {
      return fail({.cause = "its request for " + name + " is not a quantity"});
    }
    stored["resourceRequest"][name] = kubeio::format_quantity(*quantity);
  }
  return Object(std::move(stored));
}

}  // namespace core
