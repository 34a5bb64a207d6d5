#include "core/membership/agent_objects.hpp"

#include "core/api/kinds.hpp"
#include "core/helper/rbac.hpp"
#include "core/membership/agent_flags.hpp"
#include "core/membership/credentials.hpp"
#include "kubeio/base/text.hpp"
#include "kubeio/kubeconfig/kubeconfig.hpp"

namespace core {
namespace {

constexpr const char* k_mount_path = "/etc/kubeconfig";
/// Karmada's image sets no user, and the kubelet refuses to run it as root under `runAsNonRoot`.
constexpr int k_agent_uid = 65532;

std::string role_name(const std::string& cluster) {
  return "system:karmada:" + cluster + ":agent";
}

std::vector<std::string> agent_command(const ClusterRegisterOptions& options,
                                       const AgentSpec& agent) {
  std::vector<std::string> command = {
      "/bin/karmada-agent",
      std::string("--karmada-kubeconfig=") + k_mount_path + "/" + k_agent_kubeconfig,
      "--cluster-name=" + options.name, "--cluster-api-endpoint=" + options.api_endpoint,
      "--cluster-provider=" + options.provider, "--cluster-region=" + options.region,
      "--cluster-zones=" + kubeio::join(options.zones, ","),
      agent.rotates_certificate ? "--controllers=*,certRotation" : "--controllers=*",
      "--proxy-server-address=" + options.proxy_url,
      // The Lease is on the control plane, where the agent's namespace may not exist.
      std::string("--leader-elect-resource-namespace=") + k_system_namespace,
      "--cluster-namespace=" + options.ns, "--cluster-status-update-frequency=10s",
      "--metrics-bind-address=:8080", "--health-probe-bind-address=0.0.0.0:10357", "--v=2"};
  if (agent.ns != k_system_namespace) {
    command.push_back("--karmada-kubeconfig-namespace=" + agent.ns);
  }
  return command;
}

void find_kubeconfig(Agent& agent, const Json& pod, const Json& container,
                     const std::string& path) {
  for (const Json* mount : items_at(container, "volumeMounts")) {
    const auto folder = text_at(*mount, "mountPath");
    if (path != folder && !path.starts_with(folder.ends_with('/') ? folder : folder + "/")) {
      continue;
    }
    for (const Json* volume : items_at(pod, "volumes")) {
      if (text_at(*volume, "name") == text_at(*mount, "name")) {
        agent.kubeconfig_secret = text_at(*volume, "secret.secretName");
        agent.kubeconfig_key =
            path == folder ? text_at(*mount, "subPath") : path.substr(path.rfind('/') + 1);
      }
    }
  }
}

}  // namespace

std::vector<DesiredObject> desired_agent_objects(const Endpoint& member, const AgentSpec& agent,
                                                 const std::string& role) {
  return {
      {member, kinds::k_namespace, system_object("", agent.ns), "the agent's namespace"},
      {member, kinds::k_cluster_role, admin_role(role), "the agent's permissions on the member"},
      {member, kinds::k_service_account, system_object(agent.ns, k_agent_account),
       "the agent's account"},
      {member, kinds::k_cluster_role_binding, account_binding(role, agent.ns, k_agent_account),
       "gives that role to the agent"}};
}

DesiredObject agent_secret(const Endpoint& member, const AgentSpec& agent,
                           const kubeio::Sensitive& kubeconfig) {
  Json body = system_object(agent.ns, k_agent_kubeconfig).json();
  body["type"] = "Opaque";
  body["data"][k_agent_kubeconfig] = kubeio::encode_base64(kubeconfig.reveal());
  return {member, kinds::k_secret, Object(std::move(body)),
          "the agent's kubeconfig for the control plane"};
}

DesiredObject agent_deployment(const ClusterRegisterOptions& options, const AgentSpec& agent) {
  const Json labels = {{"app", k_agent_name}};
  const Json container = {
      {"name", k_agent_name},
      {"image", agent.image},
      {"command", agent_command(options, agent)},
      {"ports", Json::array({{{"name", "metrics"}, {"containerPort", 8080}, {"protocol", "TCP"}}})},
      {"volumeMounts", Json::array({{{"name", "kubeconfig"}, {"mountPath", k_mount_path}}})}};
  const Json pod = {
      {"serviceAccountName", k_agent_account},
      {"containers", Json::array({container})},
      {"volumes",
       Json::array({{{"name", "kubeconfig"}, {"secret", {{"secretName", k_agent_kubeconfig}}}}})},
      {"tolerations",
       Json::array({{{"key", "node-role.kubernetes.io/master"}, {"operator", "Exists"}}})}};
  Json body = {{"metadata", {{"namespace", agent.ns}, {"name", k_agent_name}, {"labels", labels}}},
               {"spec",
                {{"replicas", agent.replicas},
                 {"selector", {{"matchLabels", labels}}},
                 {"template", {{"metadata", {{"labels", labels}}}, {"spec", pod}}}}}};
  restrict_agent_pod(body, 0);
  return {options.member, kinds::k_deployment, Object(std::move(body)),
          "the agent, which creates the Cluster and fetches its workloads"};
}

void restrict_agent_pod(Json& deployment, std::size_t container) {
  Json& pod = deployment["spec"]["template"]["spec"];
  Json& of_pod = pod["securityContext"];
  of_pod.emplace("runAsNonRoot", true);
  of_pod.emplace("runAsUser", k_agent_uid);
  of_pod["seccompProfile"].emplace("type", "RuntimeDefault");
  Json& of_container = pod["containers"][container]["securityContext"];
  of_container.emplace("allowPrivilegeEscalation", false);
  of_container["capabilities"].emplace("drop", Json::array({"ALL"}));
}

DesiredObject agent_role(const std::string& cluster) {
  const std::string clusters = kinds::k_cluster.group();
  const auto name = role_name(cluster);
  return {k_control_plane, kinds::k_cluster_role,
          role("", name,
               {{clusters, {"clusters"}, {"create", "list", "watch"}},
                {clusters, {"clusters"}, {"get", "delete"}, {cluster}},
                {clusters, {"clusters/status"}, {"update"}, {cluster}},
                {kinds::k_customization.group(),
                 {kinds::k_interpreter_webhook.plural, kinds::k_customization.plural},
                 {"get", "list", "watch"}},
                {"", {"namespaces"}, {"get"}},
                {kinds::k_lease.group(), {"leases"}, {"get", "create", "update"}},
                {kinds::k_csr.group(), {kinds::k_csr.plural}, {"get", "create"}},
                {"", {"services"}, {"list", "watch"}},
                {"", {"events"}, {"patch", "create", "update"}},
                {kinds::k_cluster_role.group(), {"clusterroles"}, {"get", "delete"}, {name}}}),
          "the agent's permissions on the control plane"};
}

std::vector<DesiredObject> agent_grants(const std::string& cluster, const std::string& ns) {
  const CredentialRefs refs(cluster, ns);
  const auto name = role_name(cluster);
  const auto user = k_agent_user_prefix + cluster;
  const auto works_ns = execution_namespace(cluster);
  const auto works = kinds::k_work.group();
  const char* gives = "gives that role to the agent";
  return {
      {k_control_plane, kinds::k_cluster_role_binding, user_binding("", name, user), gives},
      {k_control_plane, kinds::k_role,
       role(ns, name + "-secret",
            {{"", {"secrets"}, {"get", "patch"}, {refs.stored.name, refs.stored_impersonator.name}},
             {"", {"secrets"}, {"create"}}}),
       "lets the agent store the member's tokens"},
      {k_control_plane, kinds::k_role_binding, user_binding(ns, name + "-secret", user), gives},
      {k_control_plane, kinds::k_role,
       role(works_ns, name + "-work",
            {{works, {"works"}, {"get", "create", "list", "watch", "update", "delete"}},
             {works, {"works/status"}, {"patch", "update"}}}),
       "lets the agent read and update its Works"},
      {k_control_plane, kinds::k_role_binding, user_binding(works_ns, name + "-work", user),
       gives}};
}

DesiredObject owned_by_role(DesiredObject desired, const Object& role) {
  Json body = desired.body.json();
  body["metadata"]["ownerReferences"] = owned_by(kinds::k_cluster_role, role);
  desired.body = Object(std::move(body));
  return desired;
}

std::optional<Connection> Agent::connection_in(const Observed<Object>& secret) const {
  if (!secret.is_present()) {
    return std::nullopt;
  }
  const auto stored = kubeio::parse_stored_kubeconfig(secret->secret_data(kubeconfig_key), context);
  return stored ? std::optional(stored->connection) : std::nullopt;
}

std::optional<Agent> read_agent(const Object& deployment) {
  const Json& pod = at(deployment.json(), "spec.template.spec");
  const auto containers = items_at(pod, "containers");
  for (std::size_t i = 0; i < containers.size(); ++i) {
    const Json& container = *containers[i];
    const auto flag = [&](const char* name, const char* fallback = "") {
      return agent_flag(container, name).value_or(fallback);
    };
    auto words = kubeio::texts_at(container, "command");
    const auto args = kubeio::texts_at(container, "args");
    words.insert(words.end(), args.begin(), args.end());
    const auto kubeconfig = flag("--karmada-kubeconfig");
    const bool has_agent_command = !words.empty() && words.front().ends_with(k_agent_name);
    const bool has_agent_image =
        text_at(container, "image").find(k_agent_name) != std::string::npos;
    // Other programs have a --cluster-name flag too, so that flag alone does not identify an agent.
    const bool is_agent = !kubeconfig.empty() || creator_of(deployment) == Creator::musterctl ||
                          has_agent_command || has_agent_image;
    if (const auto cluster = flag("--cluster-name"); is_agent && !cluster.empty()) {
      Agent agent{.deployment = deployment,
                  .cluster = cluster,
                  .cluster_namespace = flag("--cluster-namespace", k_cluster_namespace),
                  .lease_namespace = flag("--leader-elect-resource-namespace", k_system_namespace),
                  .account = text_at(pod, "serviceAccountName"),
                  .context = flag("--karmada-context"),
                  .elects_leader = !kubeio::contains(words, "--leader-elect=false"),
                  .container = i};
      find_kubeconfig(agent, pod, container, kubeconfig);
      return agent;
    }
  }
  return std::nullopt;
}

std::vector<Agent> read_agents(const Objects& deployments) {
  std::vector<Agent> agents;
  for (const Object& deployment : deployments) {
    if (const auto agent = read_agent(deployment)) {
      agents.push_back(*agent);
    }
  }
  return agents;
}

}  // namespace core
