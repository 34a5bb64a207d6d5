#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/membership/agent_objects.hpp"

// What `register` changes in an agent that is deployed already: what the user gave, and no default.
namespace core {

/// Each value is there only if its flag was given.
struct AgentChanges {
  std::optional<std::string> image;
  std::optional<std::int64_t> replicas;
  std::optional<bool> rotates_certificate;
  std::optional<std::string> cluster_namespace;
  std::optional<std::string> endpoint;
  std::optional<std::string> proxy_url;
  std::optional<std::string> provider;
  std::optional<std::string> region;
  std::optional<std::vector<std::string>> zones;
  bool starts_stopped_agent = true;  ///< No replicas become one.
};

/// The enrolment as the agent has it, with the changes. Karmada's agent does not start while one
/// of its flags contradicts its Cluster; the Cluster's value then wins, since placement uses that.
[[nodiscard]] Enrolment updated_enrolment(Enrolment enrolment, const Agent& agent,
                                          const std::optional<Cluster>& cluster,
                                          const AgentChanges& changes);

/// The agent's Deployment with the changes, and with the flags for an `updated_enrolment`.
[[nodiscard]] Json updated_deployment(const Agent& agent, const Enrolment& enrolment,
                                      const AgentChanges& changes);

}  // namespace core
