#pragma once

#include "core/operations/detach/state.hpp"

// The part of the detach preflight that finds the attachment's objects on the member and on the
// control plane. It finds them by the attachments annotation, in any namespace, and by the names
// that karmadactl and karmada-agent use.
namespace core {

/// Fills in `agents`, `unproven`, `shares_member` and `on_member`. If there is no Cluster, it takes
/// `cluster_namespace` from the agent. Returns whether it found an object that belongs to this
/// attachment alone.
bool trace_member(View& view, Plan& plan, Departure& departure);

/// Fills in `on_hub` and `is_recorded`, and must run after `trace_member`. Returns whether it found
/// an object that belongs to this attachment alone.
bool trace_hub(View& view, Plan& plan, Departure& departure);

/// The member's Secret that holds the agent's kubeconfig, and the connection to the control plane
/// in that kubeconfig.
struct AgentCredentials {
  ObjectRef secret;
  Connection connection;
};

/// Finds the agent's credentials, for an `unregister` that was given no kubeconfig for the control
/// plane. It returns nothing unless exactly one set is found.
std::optional<AgentCredentials> borrow_credentials(View& view, Plan& plan,
                                                   const DetachRequest& request);

}  // namespace core
