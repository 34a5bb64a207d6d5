#include "core/operations/promote/warnings.hpp"

#include <map>

#include <fmt/format.h>

#include "core/api/kinds.hpp"
#include "core/api/policy.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

/// The tool that deploys the object to the member, and would go on changing it there.
std::string deploying_tool(const Object& live) {
  if (!live.annotation("argocd.argoproj.io/tracking-id").empty()) {
    return "Argo CD";
  }
  if (!live.label("kustomize.toolkit.fluxcd.io/name").empty()) {
    return "Flux";
  }
  return live.annotation("meta.helm.sh/release-name").empty() ? "" : "Helm";
}

void warn_of_policy(Survey& survey, const PromotedObject& object) {
  if (!object.is_propagated()) {
    survey.warn(object.ref(), "no policy selects it, so Karmada does not take it over yet");
  }
  if (!object.policy) {
    return;
  }
  const std::string policy = describe(object.policy->ref(policy_type(*object.policy)));
  if (!kubeio::flag_at(object.policy->json(), "spec.preserveResourcesOnDeletion")) {
    survey.warn(object.ref(), policy +
                                  " selects it and lacks preserveResourcesOnDeletion, so deleting "
                                  "its template will delete it on the member");
  }
  if (object.type == kinds::k_namespace) {
    survey.warn(object.ref(),
                "Karmada will not create it on other members. Before you place anything in it on "
                "another member, add that member to " +
                    policy);
  }
}

}  // namespace

void add_promotion_warnings(Survey& survey) {
  std::map<std::string, std::vector<std::string>> deployed;
  for (const PromotedObject& object : survey.promotion.objects) {
    if (object.was_managed) {
      continue;
    }
    if (const std::string tool = deploying_tool(object.live); !tool.empty()) {
      deployed[tool].push_back(describe(object.ref()));
    }
    if (object.type == kinds::k_role_binding || object.type == kinds::k_cluster_role_binding) {
      survey.warn(object.ref(), "its template grants the role on the control plane too");
    }
    warn_of_policy(survey, object);
  }
  for (const auto& [tool, objects] : deployed) {
    survey.promotion.warnings.push_back(
        {.cluster = survey.cluster.name,
         .reason = fmt::format("{0} deploys {1}, and Karmada will revert what {0} changes", tool,
                               kubeio::first_few(objects)),
         .next = fmt::format("stop {0} from deploying to the member, without letting {0} delete "
                             "anything",
                             tool)});
  }
}

}  // namespace core
