#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/membership/agent_settings.hpp"

// Builds the agent's Deployment from the user's settings. In an agent that is already deployed,
// only the settings that the user gave change: a flag's default never overwrites the agent's
// current setting.
namespace core {

/// The settings that the user gave. An optional is set only if its flag was given.
struct AgentChanges {
  std::optional<std::string> image;
  std::optional<std::int64_t> replicas;
  std::optional<bool> rotates_certificate;
  std::optional<std::string> cluster_namespace;
  std::optional<std::string> api_endpoint;
  std::optional<std::string> proxy_url;
  std::optional<std::string> provider;
  std::optional<std::string> region;
  std::optional<std::vector<std::string>> zones;
  bool starts_stopped_agent = true;  ///< Scale a Deployment with zero replicas to one.
  AgentSettings settings;
};

/// The options that every way of attaching a pull member has.
struct AgentRequest {
  ClusterRegisterOptions cluster_options;
  AgentSpec agent;       ///< The settings of a new agent.
  AgentChanges changes;  ///< What the user gave. It applies to a new agent and to a deployed one.
  Duration certificate_life = 24h * 365;
  /// Where the agent reaches the control plane, if the user gave that and no bootstrap token.
  std::string control_plane_endpoint;
};

/// Returns `options` with the deployed agent's settings, and `changes` applied on top.
/// Where one of the agent's flags contradicts its Cluster, karmada-agent fails to start. The
/// Cluster's value wins in that case, since scheduling uses it.
[[nodiscard]] ClusterRegisterOptions updated_register_options(ClusterRegisterOptions options,
                                                              const Agent& agent,
                                                              const std::optional<Cluster>& cluster,
                                                              const AgentChanges& changes);

/// Sets which tokens the Cluster refers to, from the container's `--report-secrets`.
void read_reported_secrets(const Json& container, ClusterRegisterOptions& options);

/// The agent's Deployment with `changes` applied, and with its flags set from `options`,
/// which comes from `updated_register_options`.
[[nodiscard]] Json updated_deployment(const Agent& agent, const ClusterRegisterOptions& options,
                                      const AgentChanges& changes);

/// The agent's Deployment with the user's patch, and then with `updated_deployment` applied.
[[nodiscard]] Result<Json> customised_deployment(const Agent& agent, const AgentRequest& request);
[[nodiscard]] Result<DesiredObject> new_agent_deployment(const AgentRequest& request);

}  // namespace core
