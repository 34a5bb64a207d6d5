#include "core/operations/promote/exclusions.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "core/api/kinds.hpp"
#include "core/api/names.hpp"
#include "core/controllers/detector/claims.hpp"
#include "core/helper/served_type.hpp"
#include "core/membership/agent_objects.hpp"
#include "core/membership/credentials.hpp"
#include "core/membership/ownership.hpp"
#include "core/operations/promote/autoscaling.hpp"
#include "kubeio/base/scan.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

const ResourceType k_service_type{"v1", "Service", "services", true};
const ResourceType k_stateful_set_type{"apps/v1", "StatefulSet", "statefulsets", true};

bool is_made_by_cluster(const ResourceType& type, const Object& live) {
  const std::string& name = live.name();
  const std::string& kind = type.kind;
  const bool is_api_server_service =
      live.ns() == "default" && name == "kubernetes" &&
      kubeio::contains({"Service", "Endpoints", "EndpointSlice"}, kind);
  return is_api_server_service || !live.label("kubernetes.io/bootstrapping").empty() ||
         !live.label("addonmanager.kubernetes.io/mode").empty() ||
         !live.annotation("pv.kubernetes.io/provisioned-by").empty() ||
         live.label("endpointslice.kubernetes.io/managed-by").ends_with(".k8s.io") ||
         kubeio::contains({"Node", "CSINode", "VolumeAttachment", "CSIStorageCapacity", "IPAddress",
                           "ServiceCIDR", "ResourceSlice", "ComponentStatus", "ControllerRevision",
                           kinds::k_csr.kind},
                          kind) ||
         (kubeio::contains({"ServiceAccount", "Namespace"}, kind) && name == "default") ||
         (kind == "PriorityClass" && name.starts_with("system-")) ||
         (type.group() == kinds::k_role.group() && name.starts_with("system:")) ||
         (kind == "ConfigMap" &&
          kubeio::contains({"kube-root-ca.crt", "openshift-service-ca.crt", "istio-ca-root-cert"},
                           name));
}

bool is_stateful_set_claim(Survey& survey, const Object& claim) {
  for (const Object& set :
       survey.list(survey.promotion.member, {k_stateful_set_type, claim.ns()})) {
    for (const Json* wanted : items_at(set.json(), "spec.volumeClaimTemplates")) {
      const std::string start = text_at(*wanted, "metadata.name") + "-" + set.name() + "-";
      if (claim.name().starts_with(start) &&
          kubeio::is_made_of(claim.name().substr(start.size()), kubeio::k_digits)) {
        return true;
      }
    }
  }
  return false;
}

/// The reason for a built-in object that something on the member creates without owning it.
std::string why_generated(Survey& survey, const ResourceType& type, const Object& live) {
  const bool is_secret = type == kinds::k_secret;
  if (is_made_by_cluster(type, live)) {
    return "each cluster makes its own";
  }
  if (is_secret &&
      kubeio::contains({"kubernetes.io/service-account-token", "bootstrap.kubernetes.io/token"},
                       live.text("type"))) {
    return "it is a token that only this cluster accepts";
  }
  if ((is_secret && live.text("type").starts_with("helm.sh/release")) ||
      (type == kinds::k_config_map && live.label("owner") == "helm")) {
    return "it is Helm's record of a release in this cluster";
  }
  if (is_secret && !live.annotation("cert-manager.io/certificate-name").empty()) {
    return "cert-manager renews it, and Karmada would revert each renewal";
  }
  if (!live.annotation("control-plane.alpha.kubernetes.io/leader").empty()) {
    return "it is the lock of a leader election";
  }
  if (type.kind == "PersistentVolumeClaim" && is_stateful_set_claim(survey, live)) {
    return "its StatefulSet makes such a claim in each cluster";
  }
  if (type.kind == "Endpoints") {
    const auto service = survey.get(survey.promotion.member, live.ref(k_service_type));
    if (service && !at(service->json(), "spec.selector").empty()) {
      return "the cluster makes it from its Service's selector";
    }
  }
  return "";
}

bool serves_attachment(Survey& survey, const ResourceType& type, const Object& live) {
  const std::string& name = live.name();
  const bool is_account = type == kinds::k_service_account;
  const bool is_credential = is_account || type == kinds::k_secret;
  if (live.label(k_deployed_by_label) == k_deployed_by || live.label(k_system_label) == "true" ||
      (type == kinds::k_deployment && read_agent(live))) {
    return true;
  }
  if (!is_credential && type.group() != kinds::k_role.group()) {
    return false;
  }
  if (name.starts_with(k_account_role_prefix) ||
      kubeio::contains({k_agent_name, k_agent_account, k_agent_kubeconfig, k_impersonator,
                        CredentialRefs(survey.cluster.name, live.ns()).account.name},
                       name)) {
    return true;
  }
  const auto agents = read_agents(
      is_credential ? survey.list(survey.promotion.member, {kinds::k_deployment, live.ns()})
                    : Objects());
  return std::any_of(agents.begin(), agents.end(), [&](const Agent& agent) {
    return name == (is_account ? agent.account : agent.kubeconfig_secret);
  });
}

/// The reason for a built-in object that a user has made, and that is still unsafe to promote.
std::string why_unsafe(const ResourceType& type, const Object& live) {
  if (kubeio::contains({"admissionregistration.k8s.io", "apiregistration.k8s.io",
                        "flowcontrol.apiserver.k8s.io"},
                       type.group())) {
    return "its template would take effect on the control plane's own API server";
  }
  if (type == kinds::k_crd && live.text("spec.conversion.strategy") == "Webhook") {
    return "its conversion webhook runs on the member, so the control plane needs a CRD of its own";
  }
  if (type == kinds::k_cluster_role && kubeio::has(live.json(), "aggregationRule")) {
    return "the cluster aggregates its rules, and Karmada would overwrite them";
  }
  if (type == kinds::k_job && kubeio::has(live.json(), "spec.ttlSecondsAfterFinished")) {
    return "it has ttlSecondsAfterFinished, and Karmada would run it again if the member deleted "
           "it first";
  }
  if (type == kinds::k_pod && kubeio::has(live.json(), "spec.ephemeralContainers")) {
    return "it has ephemeral containers, which a template cannot have";
  }
  return "";
}

/// The reason for a built-in object that is too risky to promote unless the user names it.
std::string why_only_by_name(const ResourceType& type, const Object& live) {
  if (type == kinds::k_pod || type == kinds::k_job) {
    return "Karmada would run it again if the member deleted it";
  }
  const auto subjects = items_at(live.json(), "subjects");
  const bool has_users = std::any_of(subjects.begin(), subjects.end(), [](const Json* subject) {
    return text_at(*subject, "kind") != kinds::k_service_account.kind;
  });
  if (type == kinds::k_cluster_role_binding || (type == kinds::k_role_binding && has_users)) {
    return "its template would grant the role on the control plane too";
  }
  return "";
}

}  // namespace

std::optional<SkippedObject> find_exclusion(Survey& survey, const ResourceType& type,
                                            const Object& live, bool is_named) {
  const auto skipped = [&](std::string reason, bool is_routine) {
    return reason.empty() ? std::optional<SkippedObject>()
                          : SkippedObject{live.ref(type), std::move(reason), is_routine};
  };
  if (const auto& owners = live.meta().owners; !owners.empty()) {
    return skipped(fmt::format("it is owned by {} {}", owners.front().kind, owners.front().name),
                   true);
  }
  if (live.is_terminating()) {
    return skipped("it is being deleted", false);
  }
  if (!is_propagated_type(type)) {
    return skipped("Karmada does not propagate this kind", true);
  }
  if (const std::string& ns = type == kinds::k_namespace ? live.name() : live.ns();
      !is_propagated_namespace(ns)) {
    return skipped("Karmada does not propagate the namespace " + ns, false);
  }
  if (serves_attachment(survey, type, live)) {
    return skipped("it belongs to the member's agent or credentials", false);
  }
  if (is_built_in(type.api_version)) {
    if (auto generated = skipped(why_generated(survey, type, live), true)) {
      return generated;
    }
    if (auto unsafe = skipped(why_unsafe(type, live), false)) {
      return unsafe;
    }
    if (const std::string risk = why_only_by_name(type, live); !risk.empty() && !is_named) {
      return skipped(risk + ", so it is promoted only by its name", false);
    }
  }
  return skipped(why_autoscaling_is_reverted(survey, type, live), false);
}

}  // namespace core
