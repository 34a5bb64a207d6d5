#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/membership/credential_expiry.hpp"

// What `musterctl agent` says about itself in an annotation on its Cluster's Lease. For a member
// that the control plane has no way into, nothing else shows this. karmada-agent reports nothing of
// the kind.
namespace core {

/// `Time::max()` means never. An expiry is empty if there is no such credential.
struct FirstExpiries {
  std::optional<Time> credential;  ///< Of the tokens and client certificates.
  std::optional<Time> ca;
};

/// The earliest expiries among the agent's credentials, or among those on the control plane.
[[nodiscard]] FirstExpiries first_expiries(const std::vector<MemberCredential>& credentials,
                                           bool of_agent);

struct AgentReport {
  std::string version;
  FirstExpiries expiries;  ///< Of the credentials that the agent uses for the control plane.
};

/// The report of an agent that reaches the control plane through this connection.
[[nodiscard]] AgentReport make_agent_report(std::string version, const Connection& control_plane);

/// Annotates a Lease whose `renewTime` is already set.
void write_agent_report(Json& lease, const AgentReport& report);
/// Returns nothing unless the report was written with the Lease's latest renewal. An agent that
/// replaces musterctl's keeps the annotation, which is then no longer true.
[[nodiscard]] std::optional<AgentReport> read_agent_report(const Object& lease);

}  // namespace core
