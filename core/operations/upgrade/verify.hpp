#pragma once

#include <string>

#include "core/membership/agent_objects.hpp"

// Verifies that an agent works with the image that its Deployment has been given. It compares no
// timestamp with a clock: a Lease counts as renewed when this process sees it change.
namespace core {

struct AgentCheck {
  Endpoint member;
  ObjectRef deployment;
  std::string image;
  /// A holder of the agent's Lease that is known to run another image, or empty.
  std::string old_holder;
  Duration min_ready{};  ///< How long one process must keep the Lease.
  /// Fail before the timeout if a Pod keeps crashing, or cannot pull the image.
  bool gives_up_early = false;
};

/// The Pods of the agent's Deployment that have not ended.
[[nodiscard]] Observed<Objects> list_agent_pods(View& view, const Endpoint& member,
                                                const Agent& agent, ReadMode read_mode);
/// Whether the agent's container in this Pod has the image.
[[nodiscard]] bool runs_agent_image(const Object& pod, const Agent& agent,
                                    const std::string& image);

/// Watches the Deployment. Returns nothing, and adds a wait or a failure to the plan, unless the
/// Deployment is present and runs an agent.
[[nodiscard]] std::optional<Agent> watch_agent(View& view, Plan& plan, const Endpoint& member,
                                               const ObjectRef& deployment);
/// The error for an agent whose image someone else has changed from `expected`.
[[nodiscard]] Error image_changed_error(const Agent& agent, const std::string& expected);

/// Waits until the Deployment has rolled out, the Cluster is Ready, and one process of the new Pods
/// has kept the agent's Lease for `min_ready` and has renewed the Cluster's Lease.
[[nodiscard]] Plan await_working_agent(View& view, const AgentCheck& check);

}  // namespace core
