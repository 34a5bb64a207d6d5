#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/membership/cluster_registration.hpp"
#include "kubeio/base/sensitive.hpp"

// What a pull member's agent is made of, on both sides.
namespace core {

inline constexpr const char* k_agent_name = "karmada-agent";
inline constexpr const char* k_agent_account = "karmada-agent-sa";
/// The name of the Secret, and of its one key.
inline constexpr const char* k_agent_kubeconfig = "karmada-kubeconfig";
inline constexpr const char* k_default_agent_image = "docker.io/karmada/karmada-agent:v1.18.2";

/// The context of the kubeconfig that `register` gives an agent.
inline std::string agent_context(const std::string& cluster) {
  return cluster + "@karmada-apiserver";
}

struct AgentSpec {
  std::string ns = k_system_namespace;
  std::string image = k_default_agent_image;
  std::int64_t replicas = 1;
  bool rotates_certificate = false;
};

/// Its namespace, account, role and binding on the member.
[[nodiscard]] std::vector<Need> agent_needs(const Site& member, const AgentSpec& agent);
[[nodiscard]] Need agent_secret(const Site& member, const AgentSpec& agent,
                                const kubeio::Sensitive& kubeconfig);
[[nodiscard]] Need agent_deployment(const Enrolment& enrolment, const AgentSpec& agent);

/// Fills in what Pod Security's `restricted` level demands of the Deployment's Pod and of the
/// container at this index. What is set stays.
void restrict_agent_pod(Json& deployment, std::size_t container);

/// The ClusterRole that says what the agent may do on the control plane. It owns `agent_grants`,
/// and the agent may delete it: so an `unregister` that has only the agent's credentials can revoke
/// them.
[[nodiscard]] Need agent_role(const std::string& cluster);
/// Its other roles and all its bindings on the control plane.
[[nodiscard]] std::vector<Need> agent_grants(const std::string& cluster, const std::string& ns);
/// The same need, for an object that Kubernetes deletes after the agent's ClusterRole.
[[nodiscard]] Need owned_by_role(Need need, const Object& role);

/// An agent's Deployment, whoever deployed it.
struct Agent {
  Object deployment;
  std::string cluster;
  std::string cluster_namespace;
  std::string lease_namespace;
  std::string account;
  std::string kubeconfig_secret;  ///< Empty if its kubeconfig does not come from a Secret.
  std::string kubeconfig_key;
  std::string context;
  bool elects_leader = true;
  std::size_t container = 0;  ///< Its index among the Pod's containers.
};

/// Nothing unless one of its containers runs an agent.
[[nodiscard]] std::optional<Agent> read_agent(const Object& deployment);

}  // namespace core
