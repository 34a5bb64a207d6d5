#pragma once

#include <optional>
#include <string>

#include "core/api/cluster.hpp"
#include "core/membership/agent_objects.hpp"

// Finds a pull member's agent, whichever tool deployed it, and reads its Deployment.
namespace core {

/// The one agent on the member that works for this control plane under the Cluster's name. If there
/// is none or several, the plan gets a failure. The result is certain only if the plan is settled.
[[nodiscard]] std::optional<Agent> find_agent(View& view, Plan& plan, const Cluster& cluster,
                                              const Endpoint& member,
                                              const Connection& control_plane);

[[nodiscard]] std::string agent_image(const Agent& agent);
[[nodiscard]] std::string agent_container_name(const Agent& agent);
/// Whether the Deployment is scaled to zero.
[[nodiscard]] bool is_agent_stopped(const Agent& agent);
/// Whether every replica is available and has the current Pod template, which is when
/// `kubectl rollout status` ends.
[[nodiscard]] bool is_rollout_complete(const Agent& agent);

/// A tool that writes the agent's Deployment from a source of its own.
struct DeployingTool {
  std::string name;
  const char* reverts;  ///< When the tool undoes a change, such as "at its next sync".
  const char* source;   ///< Where the tool takes the image from.
};

[[nodiscard]] std::optional<DeployingTool> deploying_tool(const Agent& agent);

}  // namespace core
