#pragma once

#include <optional>
#include <string>

#include "core/engine/driver/driver.hpp"
#include "core/membership/agent_objects.hpp"
#include "core/membership/tls_bootstrap.hpp"
#include "core/operations/attach/agent_update.hpp"

namespace core {

struct Registration {
  Enrolment enrolment;
  AgentSpec agent;       ///< For a new agent.
  AgentChanges changes;  ///< For one that is deployed already.
  Invitation invitation;
  Duration certificate_life{};
  Duration discovery_timeout{};  ///< For the token's signature, and for each certificate.
  Duration wait{};               ///< For Ready. Zero ends the job once the agent is deployed.
};

/// Attaches a pull member, which must be connected. It connects the control plane itself.
[[nodiscard]] Result<Job> register_job(const Registration& registration, Time now);

}  // namespace core
