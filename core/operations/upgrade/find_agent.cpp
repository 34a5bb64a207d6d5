#include "core/operations/upgrade/find_agent.hpp"

#include <algorithm>

#include "core/helper/cluster_proxy.hpp"
#include "core/helper/hints.hpp"
#include "core/helper/member_client.hpp"
#include "core/operations/detach/attribution.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

Required<Endpoint> verified_within(View& view, const Cluster& cluster,
                                   const Required<Endpoint>& endpoint, Duration timeout) {
  const auto answer = endpoint.is_present() ? view.get_within(*endpoint, k_kube_system, timeout)
                                            : endpoint.unknown();
  return answer.is_unknown() ? answer.unknown() : verified_endpoint(view, cluster, endpoint);
}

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

Required<Endpoint> reach_member(View& view, const Cluster& cluster,
                                const CredentialSources& sources) {
  if (sources.member) {
    const Endpoint given{cluster.name, "given"};
    view.connect(given, *sources.member);
    return verified_within(view, cluster, given, sources.timeout);
  }
  auto stored = verified_within(view, cluster, stored_endpoint(view, cluster), sources.timeout);
  // The proxy works only with the impersonator's token.
  if (!stored.has_failed() || !cluster.impersonator_secret) {
    return stored;
  }
  auto proxied = verified_within(
      view, cluster, proxied_or_stored_endpoint(view, sources.control_plane, cluster),
      sources.timeout);
  if (!proxied.has_failed() || proxied.unknown().error.cause == stored.unknown().error.cause) {
    return proxied;
  }
  Unknown both = stored.unknown();
  both.error.cause += "; through the cluster proxy: " + proxied.unknown().error.cause;
  return both;
}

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
  const auto has = [&](const char* key) {
    return !deployment.label(key).empty() || !deployment.annotation(key).empty();
  };
  const auto managers = deployment.managers();
  // Argo CD and Flux come first, since what they render from a chart has Helm's labels too.
  if (has("argocd.argoproj.io/tracking-id") || has("argocd.argoproj.io/instance") ||
      std::any_of(managers.begin(), managers.end(),
                  [](const std::string& manager) { return manager.starts_with("argocd-"); })) {
    return DeployingTool{"Argo CD", "at its next sync", "the Application's source"};
  }
  if (has("kustomize.toolkit.fluxcd.io/name") || has("helm.toolkit.fluxcd.io/name")) {
    return DeployingTool{"Flux", "when it next applies its source", "that source"};
  }
  if (has("meta.helm.sh/release-name") ||
      deployment.label("app.kubernetes.io/managed-by") == "Helm") {
    return DeployingTool{"Helm", "at the release's next upgrade", "the release's values"};
  }
  return std::nullopt;
}

}  // namespace core
