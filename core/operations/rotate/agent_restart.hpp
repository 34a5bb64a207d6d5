#pragma once

#include <string>

#include "core/membership/agent_objects.hpp"

// Verifies that the agent which `rotate` restarted, and no older Pod, has taken over the member.
namespace core {

struct AgentRestart {
  Endpoint member;
  Agent agent;
  std::string restart_id;  ///< The value of `k_restart_annotation` on the new Pods.
  std::string old_holder;  ///< Who held the agent's Lease just before the restart.
};

/// The agent's leader election Lease, or the cluster's heartbeat Lease if the agent runs without
/// leader election.
[[nodiscard]] ObjectRef agent_lease(const Agent& agent);

/// Waits until the member is Ready and a Pod from this restart renews the Lease. A new holder
/// identity alone proves nothing, since the container of an old Pod may have restarted in the
/// meantime.
[[nodiscard]] Plan await_restarted_agent(View& view, const AgentRestart& restart);

}  // namespace core
