#pragma once

#include "core/operations/detach/state.hpp"

// The part of the detach preflight that finds the attachment's objects on the member and on the
// control plane. It finds them by the attachments annotation, in any namespace, and by the names
// that karmadactl and karmada-agent use.
namespace core {

/// Fills in `agents`, `unproven`, `shares_member` and `on_member`. If there is no Cluster, it takes
/// `cluster_namespace` from the agent. Returns whether it found an object that belongs to this
/// attachment alone.
bool find_owned_on_member(View& view, Plan& plan, DetachState& state);

/// Fills in `on_control_plane` and `is_recorded`, and must run after `find_owned_on_member`.
/// Returns whether it found an object that belongs to this attachment alone.
bool find_owned_on_control_plane(View& view, Plan& plan, DetachState& state);

/// The member's Secret that holds the agent's kubeconfig, and the connection to the control plane
/// in that kubeconfig.
struct AgentCredentials {
  ObjectRef secret;
  Connection connection;
};

/// Finds the agent's credentials, for an `unregister` that was given no kubeconfig for the control
/// plane. It returns nothing unless exactly one set is found.
std::optional<AgentCredentials> find_agent_credentials(View& view, Plan& plan,
                                                       const DetachRequest& request);

}  // namespace core
