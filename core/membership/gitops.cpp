#include "core/membership/gitops.hpp"

#include <tuple>

#include "core/api/kinds.hpp"
#include "kubeio/base/text.hpp"

namespace core {

std::string gitops_owner(const Object& object) {
  const auto managers = object.managers();
  for (const auto& [group, kind, manager] :
       {std::tuple{"kustomize", "Kustomization", "kustomize-controller"},
        {"helm", "HelmRelease", "helm-controller"}}) {
    const std::string prefix = std::string(group) + ".toolkit.fluxcd.io/";
    if (const std::string& name = object.label(prefix + "name"); !name.empty()) {
      const std::string& ns = object.label(prefix + "namespace");
      return std::string("Flux's ") + kind + " " + (ns.empty() ? "" : ns + "/") + name;
    }
    if (kubeio::contains(managers, manager)) {
      return "Flux";
    }
  }
  const std::string& tracking_id = object.annotation("argocd.argoproj.io/tracking-id");
  std::string application = tracking_id.empty() ? object.label("argocd.argoproj.io/instance")
                                                : tracking_id.substr(0, tracking_id.find(':'));
  const bool is_applied_by_argo = kubeio::contains(managers, "argocd-controller") ||
                                  kubeio::contains(managers, "argocd-application-controller");
  // Argo CD 2 tracks objects by this label. Helm charts set it too, so alone it proves nothing.
  if (application.empty() && is_applied_by_argo) {
    application = object.label("app.kubernetes.io/instance");
  }
  if (!application.empty()) {
    return "Argo CD's Application " + application;
  }
  return is_applied_by_argo ? "Argo CD" : "";
}

void warn_if_applied_from_git(Plan& plan, const std::string& cluster, const Object& deployment) {
  if (const std::string owner = gitops_owner(deployment); !owner.empty()) {
    plan.notes.push_back({Note::Kind::warning, cluster,
                          describe(deployment.ref(kinds::k_deployment)),
                          owner + " applies this agent from git, and would bring it back",
                          "once this command has finished, remove the agent's manifests from git"});
  }
}

void prevent_pruning(Json& manifest) {
  manifest["metadata"]["annotations"]["argocd.argoproj.io/sync-options"] =
      "Prune=false,Delete=false";
  manifest["metadata"]["annotations"]["kustomize.toolkit.fluxcd.io/prune"] = "disabled";
}

void prevent_flux_updates(Json& manifest) {
  manifest["metadata"]["annotations"]["kustomize.toolkit.fluxcd.io/ssa"] = "IfNotPresent";
}

}  // namespace core
