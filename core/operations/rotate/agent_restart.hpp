#pragma once

#include <string>

#include "core/membership/agent_objects.hpp"

// The proof that the agent which now works for a member is the one that `rotate` has started.
namespace core {

struct AgentRestart {
  Site member;
  Agent agent;
  std::string mark;        ///< The restart annotation of the new Pods.
  std::string old_holder;  ///< Who held the agent's Lease just before the restart.
};

/// The Lease of the agent's election, or its heartbeat if it runs with none.
[[nodiscard]] ObjectRef agent_lease(const Agent& agent);

/// Waits until the member is Ready and an agent of this restart renews the Lease. A new holder
/// alone proves nothing, as an old Pod's container may have started again meanwhile.
[[nodiscard]] Plan await_restarted_agent(View& view, const AgentRestart& restart);

}  // namespace core
