#pragma once

#include <optional>
#include <string>

#include "core/engine/driver/driver.hpp"
#include "core/membership/agent_objects.hpp"
#include "core/membership/tls_bootstrap.hpp"
#include "core/operations/attach/agent_update.hpp"

// Attaching a pull member by deploying its agent: the counterpart of `karmadactl register`.
namespace core {

/// The options of `register`.
struct RegisterRequest : AgentRequest {
  BootstrapDiscovery bootstrap_discovery;
  /// Set if the driver is connected to the control plane with the user's own credentials, which are
  /// then used instead of a bootstrap token. Only the address and the CA are read.
  std::optional<Connection> administrator;
  /// How long to wait for `cluster-info` to be signed with the token, and for each certificate.
  Duration discovery_timeout{};
  /// How long to wait for the Cluster to be Ready. Zero ends the job once the agent is deployed.
  Duration wait{};
};

/// The job that attaches a pull member. The driver must already be connected to the member. With a
/// bootstrap token, the job connects to the control plane itself, once it has obtained credentials.
[[nodiscard]] Result<Job> register_job(const RegisterRequest& request, Time now);

}  // namespace core
