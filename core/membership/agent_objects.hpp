#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/api/kinds.hpp"
#include "core/membership/cluster_registration.hpp"
#include "kubeio/base/sensitive.hpp"

// The objects that a pull member's agent needs, on the member and on the control plane. Karmada's
// counterpart is the set of objects that `karmadactl register` creates.
namespace core {

inline constexpr const char* k_agent_name = "karmada-agent";
inline constexpr const char* k_agent_account = "karmada-agent-sa";
/// The name of the agent's kubeconfig Secret, and of that Secret's only key.
inline constexpr const char* k_agent_kubeconfig = "karmada-kubeconfig";
inline constexpr const char* k_default_agent_image = "docker.io/karmada/karmada-agent:v1.18.2";

/// The name of the context in the kubeconfig that `register` gives to an agent.
inline std::string agent_context(const std::string& cluster) {
  return cluster + "@karmada-apiserver";
}

struct AgentSpec {
  std::string ns = k_system_namespace;
  std::string image = k_default_agent_image;
  std::int64_t replicas = 1;
  bool rotates_certificate = true;

  [[nodiscard]] ObjectRef deployment_ref() const { return {kinds::k_deployment, ns, k_agent_name}; }
  [[nodiscard]] ObjectRef secret_ref() const { return {kinds::k_secret, ns, k_agent_kubeconfig}; }
};

/// The agent's Namespace, ServiceAccount, ClusterRole and ClusterRoleBinding on the member. The
/// last two are named `role`.
[[nodiscard]] std::vector<DesiredObject> desired_agent_objects(
    const Endpoint& member, const AgentSpec& agent, const std::string& role = k_agent_name);
[[nodiscard]] DesiredObject agent_secret(const Endpoint& member, const AgentSpec& agent,
                                         const kubeio::Sensitive& kubeconfig);
[[nodiscard]] DesiredObject agent_deployment(const ClusterRegisterOptions& options,
                                             const AgentSpec& agent);

/// Fills in the fields that Pod Security's `restricted` level requires, in the Deployment's Pod and
/// in the container at this index. Fields that are already set are not changed.
void restrict_agent_pod(Json& deployment, std::size_t container);

/// The agent's ClusterRole on the control plane. It is the owner of the objects of `agent_grants`,
/// and the agent may delete it. So an `unregister` that has only the agent's credentials can revoke
/// all of the agent's permissions.
[[nodiscard]] DesiredObject agent_role(const std::string& cluster);
/// The agent's Roles, RoleBindings and ClusterRoleBinding on the control plane.
[[nodiscard]] std::vector<DesiredObject> agent_grants(const std::string& cluster,
                                                      const std::string& ns);
/// Makes the agent's ClusterRole the owner of the object, so that the garbage collector deletes the
/// object after the ClusterRole.
[[nodiscard]] DesiredObject owned_by_role(DesiredObject desired, const Object& role);

/// An agent's Deployment and the settings read from it. Any tool may have deployed the agent.
struct Agent {
  Object deployment;
  std::string cluster;
  std::string cluster_namespace;
  std::string lease_namespace;
  std::string account;
  std::string kubeconfig_secret;  ///< Empty if the agent's kubeconfig does not come from a Secret.
  std::string kubeconfig_key;
  std::string context;
  bool elects_leader = true;
  std::size_t container = 0;  ///< The index of the agent's container in the Pod.

  [[nodiscard]] ObjectRef secret_ref() const {
    return {kinds::k_secret, deployment.ns(), kubeconfig_secret};
  }
  /// Parses the agent's kubeconfig, if `secret` is present and holds one.
  [[nodiscard]] std::optional<Connection> connection_in(const Observed<Object>& secret) const;
};

/// Returns nothing if none of the Deployment's containers runs an agent.
[[nodiscard]] std::optional<Agent> read_agent(const Object& deployment);
[[nodiscard]] std::vector<Agent> read_agents(const Objects& deployments);

}  // namespace core
