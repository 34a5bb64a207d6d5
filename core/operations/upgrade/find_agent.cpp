#include "core/operations/upgrade/find_agent.hpp"

#include "core/helper/hints.hpp"
#include "core/helper/member_client.hpp"
#include "core/membership/gitops.hpp"
#include "core/operations/detach/attribution.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

const Json& agent_container(const Agent& agent) {
  return at(agent.deployment.json(), "spec.template.spec.containers")[agent.container];
}

Error no_single_agent(const std::string& name, const std::vector<std::string>& ours,
                      const std::vector<std::string>& others) {
  Error error{.kind = ErrorKind::refused, .cluster = name};
  if (!ours.empty()) {
    error.cause = "it runs several agents for this control plane: " + kubeio::first_few(ours);
    error.next = "remove all but one of them";
    return error;
  }
  error.cause = others.empty()
                    ? "none of its Deployments runs an agent with --cluster-name=" + name
                    : "no agent with this cluster name can be shown to work for this control "
                      "plane: " +
                          kubeio::first_few(others);
  error.next = "if the agent runs elsewhere, change its image there; to see the Deployments: " +
               hints::kubectl(name, {"get", "deployments", "-A", "-o", "wide"});
  return error;
}

}  // namespace

std::optional<Agent> find_agent(View& view, Plan& plan, const Cluster& cluster,
                                const Endpoint& member, const Connection& control_plane) {
  const auto control_plane_id = cluster_id(view, k_control_plane);
  const auto deployments = view.list(member, {kinds::k_deployment}, ReadMode::once);
  if (const Unknown* unknown = first_unknown(control_plane_id, deployments)) {
    plan.require(*unknown);
    return std::nullopt;
  }
  auto agents = read_agents(*deployments);
  std::erase_if(agents, [&](const Agent& agent) {
    return agent.cluster != cluster.name || agent.deployment.is_terminating();
  });
  // An agent is this control plane's by the rule with which `unregister` would remove it.
  DetachState state;
  state.name = cluster.name;
  state.control_plane = control_plane;
  state.attachment = {*control_plane_id, cluster.name};
  state.cluster = cluster;
  state.reachable_member = member;
  const auto attributions = attribute_agents(view, plan, state, agents);
  std::optional<Agent> found;
  std::vector<std::string> ours;
  std::vector<std::string> others;
  for (std::size_t i = 0; i < agents.size(); ++i) {
    const bool is_ours = attributions[i] == Attribution::ours;
    (is_ours ? ours : others).push_back(describe(agents[i].deployment.ref(kinds::k_deployment)));
    if (is_ours) {
      found = agents[i];
    }
  }
  if (ours.size() == 1) {
    return found;
  }
  if (plan.is_settled()) {
    plan.failures.push_back(no_single_agent(cluster.name, ours, others));
  }
  return std::nullopt;
}

std::string agent_image(const Agent& agent) {
  return text_at(agent_container(agent), "image");
}

std::string agent_container_name(const Agent& agent) {
  return text_at(agent_container(agent), "name");
}

bool is_agent_stopped(const Agent& agent) {
  return integer_at(agent.deployment.json(), "spec.replicas", 1) == 0;
}

bool is_rollout_complete(const Agent& agent) {
  const Json& status = at(agent.deployment.json(), "status");
  const std::int64_t wanted = integer_at(agent.deployment.json(), "spec.replicas", 1);
  const std::int64_t updated = integer_at(status, "updatedReplicas");
  return integer_at(status, "observedGeneration") >= agent.deployment.meta().generation &&
         updated >= wanted && integer_at(status, "replicas") <= updated &&
         integer_at(status, "availableReplicas") >= updated;
}

std::optional<DeployingTool> deploying_tool(const Agent& agent) {
  const Object& deployment = agent.deployment;
  // Argo CD and Flux come first, since what they render from a chart has Helm's labels too.
  if (std::string owner = gitops_owner(deployment); !owner.empty()) {
    return DeployingTool{std::move(owner), "at its next sync", "the manifests that it applies"};
  }
  if (!deployment.annotation("meta.helm.sh/release-name").empty() ||
      deployment.label("app.kubernetes.io/managed-by") == "Helm") {
    return DeployingTool{"Helm", "at the release's next upgrade", "the release's values"};
  }
  return std::nullopt;
}

}  // namespace core
