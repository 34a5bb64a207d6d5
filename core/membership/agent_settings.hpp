#pragma once

#include <string>
#include <vector>

#include "core/membership/agent_objects.hpp"

// The settings of an agent's Pod that a user may give, and how they change the agent's Deployment.
namespace core {

/// Each setting adds to what the Deployment has. Applying the same settings twice changes nothing.
struct AgentSettings {
  std::vector<std::string> pull_secrets;
  Json resources;      ///< A merge patch for the container's `resources`, or null.
  Json node_selector;  ///< A merge patch for the Pod's `nodeSelector`, or null.
  std::vector<Json> tolerations;
  std::vector<std::string> args;  ///< Each has the form `--flag=value`.
  StringMap proxy;  ///< By variable, such as `HTTPS_PROXY`. An empty value removes it.
  /// A strategic merge patch or a JSON patch for the Deployment, or null.
  Json patch;
  std::string patch_file;  ///< For messages.
};

/// Applies `settings.patch`, unless the Deployment records that it has had that patch: a JSON patch
/// may not be repeatable. Fails if the result is no longer the same agent.
[[nodiscard]] Result<Agent> patched_agent(const Agent& agent, const AgentSettings& settings);

/// Applies every setting but the patch to the Deployment, whose agent is the container at this
/// index. With `is_declared`, it also removes what an earlier fleet file set and this one does not.
void apply_agent_settings(Json& deployment, std::size_t container, const AgentSettings& settings,
                          bool is_declared);

}  // namespace core
