#include "core/operations/attach/invitation_manifests.hpp"

#include "core/api/hash.hpp"
#include "core/engine/cache/query.hpp"
#include "core/helper/json_edit.hpp"
#include "core/membership/gitops.hpp"
#include "core/operations/attach/agent_access.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

Json manifest_of(const DesiredObject& desired, const Attachment& attachment) {
  Json body = marked_body(desired, attachment);
  body["apiVersion"] = desired.type.api_version;
  body["kind"] = desired.type.kind;
  return body;
}

/// Runs kubectl with the agent's kubeconfig, on the nodes and through the proxy that the agent
/// uses. The Job's name changes with its spec, because a Job's template cannot be updated.
DesiredObject labelling_job(const Agent& agent, const InvitationRecord& record,
                            const std::string& image) {
  const Json& agent_pod = at(agent.deployment.json(), "spec.template.spec");
  const Json& agent_container = agent_pod["containers"][agent.container];
  const auto kubectl = [&](const char* name, std::vector<std::string> words) {
    words.insert(words.begin(),
                 {"kubectl", "--kubeconfig=/etc/kubeconfig/" + agent.kubeconfig_key});
    Json container = pick(agent_container, {"resources", "securityContext", "envFrom"});
    for (const Json* variable : items_at(agent_container, "env")) {
      if (kubeio::lower_case(text_at(*variable, "name")).ends_with("_proxy")) {
        container["env"].push_back(*variable);
      }
    }
    container["name"] = name;
    container["image"] = image;
    container["command"] = words;
    container["volumeMounts"].push_back({{"name", "kubeconfig"}, {"mountPath", "/etc/kubeconfig"}});
    return container;
  };
  const std::string cluster = resource_key(kinds::k_cluster) + "/" + agent.cluster;
  Json pod = pick(agent_pod, {"imagePullSecrets", "nodeSelector", "tolerations", "securityContext",
                              "hostAliases", "hostNetwork", "dnsPolicy", "dnsConfig"});
  pod["restartPolicy"] = "OnFailure";
  pod["automountServiceAccountToken"] = false;
  pod["volumes"].push_back(
      {{"name", "kubeconfig"}, {"secret", {{"secretName", agent.kubeconfig_secret}}}});
  pod["initContainers"].push_back(
      kubectl("wait", {"wait", cluster, "--for=create", "--timeout=1h"}));
  pod["containers"].push_back(kubectl(
      "label",
      {"patch", cluster, "--type=merge", "--patch=" + kubeio::to_text(record.cluster_patch())}));
  Json body;
  body["spec"]["backoffLimit"] = 1000000;  // The control plane may be unreachable for days.
  body["spec"]["template"]["spec"] = std::move(pod);
  const std::string name = k_labelling_job_prefix + name_hash(kubeio::to_text(body));
  body["metadata"] = StringMap{{"namespace", agent.deployment.ns()}, {"name", name}};
  return {{}, kinds::k_job, Object(std::move(body))};
}

}  // namespace

Result<std::vector<Json>> invitation_manifests(const AgentRequest& request,
                                               const Attachment& attachment,
                                               const InvitationRecord& record,
                                               const std::string& kubectl_image) {
  const auto deployment = new_agent_deployment(request);
  if (!deployment) {
    return fail(deployment.error());
  }
  auto objects = desired_agent_objects(request.cluster_options.member, request.agent,
                                       invited_member_role(request.agent.ns));
  objects.push_back(*deployment);
  if (!record.labels.empty() && !kubectl_image.empty()) {
    objects.push_back(labelling_job(read_agent(deployment->body).value(), record, kubectl_image));
  }
  std::vector<Json> manifests;
  for (const DesiredObject& desired : objects) {
    manifests.push_back(manifest_of(desired, attachment));
    if (desired.type == kinds::k_namespace) {
      prevent_pruning(manifests.back());  // Others' objects may be in the namespace.
    }
  }
  return manifests;
}

Json invitation_secret(const AgentRequest& request, const Attachment& attachment,
                       const Connection& connection) {
  Json manifest =
      manifest_of(agent_secret_for(request.cluster_options, request.agent, connection), attachment);
  // The agent stores its renewed certificate in this Secret, and nowhere else.
  prevent_pruning(manifest);
  if (request.agent.rotates_certificate) {
    prevent_flux_updates(manifest);
  }
  return manifest;
}

}  // namespace core
