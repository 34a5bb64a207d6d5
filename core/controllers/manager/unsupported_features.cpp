#include "core/controllers/manager/unsupported_features.hpp"

#include <map>

#include <fmt/core.h>

#include "core/api/kinds.hpp"
#include "core/engine/cache/view.hpp"
#include "core/helper/policy_schema.hpp"
#include "core/helper/served_type.hpp"
#include "core/interpreter/interpreter.hpp"
#include "core/interpreter/script_runner.hpp"
#include "core/membership/preflight.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

constexpr Duration k_limit = 1min;

/// For each unsupported feature, the objects that use it.
using Usages = std::map<std::string, std::vector<std::string>>;

/// Lists the objects of the type. The list is empty if the API is not installed. It is also empty
/// while the read is pending or has failed, which is then added to `plan`.
Objects all_of(View& view, Plan& plan, const ResourceType& type) {
  const auto objects = view.list(k_control_plane, {type}, ReadMode::once);
  if (objects.is_present()) {
    return *objects;
  }
  if (!is_unserved(objects.unknown())) {
    plan.require(objects.unknown());
  }
  return {};
}

void find_in_placement(View& view, Plan& plan, Usages& findings) {
  for (const ResourceType& type :
       {kinds::k_policy, kinds::k_cluster_policy, kinds::k_binding, kinds::k_cluster_binding}) {
    for (const Object& object : all_of(view, plan, type)) {
      for (const std::string& field : unsupported_fields(object)) {
        findings["the field " + field].push_back(describe(object.ref(type)));
      }
      auto selected = items_at(object.json(), "spec.resourceSelectors");
      if (kubeio::has(object.json(), "spec.resource")) {
        selected.push_back(&at(object.json(), "spec.resource"));
      }
      for (const Json* resource : selected) {
        const std::string version = text_at(*resource, "apiVersion");
        const std::string kind = text_at(*resource, "kind");
        const auto lacking = lacks_interpreter(view, version, kind);
        if (lacking.is_unknown()) {
          plan.require(lacking.unknown());
          return;
        }
        if (*lacking) {
          findings[fmt::format("{} ({}) without a ResourceInterpreterCustomization", kind, version)]
              .push_back(describe(object.ref(type)));
        }
      }
    }
  }
}

void find_in_scripts(View& view, Plan& plan, Usages& findings) {
  for (const Object& customization : all_of(view, plan, kinds::k_customization)) {
    const std::string name = describe(customization.ref(kinds::k_customization));
    for (const auto& [field, entry] : at(customization.json(), "spec.customizations").items()) {
      const auto compiled = script_runner(view)({.source = text_at(entry, "luaScript")}, name);
      if (!compiled) {
        findings[fmt::format("{}.luaScript, which does not compile ({})", field,
                             compiled.error().cause)]
            .push_back(name);
      }
    }
  }
}

Plan reconcile(View& view, bool allowed) {
  Plan plan;
  // List the Clusters first, so that a server that is down or is not a control plane gives one
  // clear error, and not one for each type.
  const auto clusters = view.list(k_control_plane, {kinds::k_cluster}, ReadMode::once);
  if (clusters.is_unknown()) {
    return plan.require(explain_control_plane_failure(clusters.unknown()));
  }
  Usages findings;
  for (const auto& [type, feature] : k_unsupported_apis) {
    for (const Object& object : all_of(view, plan, type)) {
      findings[feature].push_back(describe(object.ref(type)));
    }
  }
  find_in_placement(view, plan, findings);
  find_in_scripts(view, plan, findings);
  if (!plan.is_settled()) {
    return plan;
  }
  for (const auto& [what, users] : findings) {
    const std::string cause = "the core does not support " + what;
    if (allowed) {
      plan.notes.push_back(
          {.cluster = k_control_plane.cluster,
           .object = kubeio::first_few(users),
           .reason = cause + ", and leaves the objects that depend on it unchanged"});
    } else {
      plan.failures.push_back(
          {.kind = ErrorKind::refused,
           .cluster = k_control_plane.cluster,
           .object = kubeio::first_few(users),
           .cause = cause,
           .next = "add --allow-unsupported to run anyway and leave these objects unchanged"});
    }
  }
  return plan;
}

}  // namespace

const std::vector<std::pair<ResourceType, const char*>> k_unsupported_apis = {
    {{"networking.karmada.io/v1alpha1", "MultiClusterService", "multiclusterservices", true},
     "multi-cluster Services"},
    {{"multicluster.x-k8s.io/v1alpha1", "ServiceExport", "serviceexports", true},
     "multi-cluster Services"},
    {{"multicluster.x-k8s.io/v1alpha1", "ServiceImport", "serviceimports", true},
     "multi-cluster Services"},
    {{"networking.karmada.io/v1alpha1", "MultiClusterIngress", "multiclusteringresses", true},
     "multi-cluster Ingresses"},
    {{"autoscaling.karmada.io/v1alpha1", "FederatedHPA", "federatedhpas", true},
     "federated autoscaling"},
    {{"autoscaling.karmada.io/v1alpha1", "CronFederatedHPA", "cronfederatedhpas", true},
     "federated autoscaling"},
    {{"policy.karmada.io/v1alpha1", "FederatedResourceQuota", "federatedresourcequotas", true},
     "federated quotas"},
    {{"remedy.karmada.io/v1alpha1", "Remedy", "remedies", false}, "remedies"},
    {kinds::k_interpreter_webhook, "interpreter webhooks"},
};

Phase find_unsupported(bool allowed) {
  return {.title = "Checking what the control plane uses",
          .reconcile = [allowed](View& view) { return reconcile(view, allowed); },
          .limit = k_limit};
}

}  // namespace core
