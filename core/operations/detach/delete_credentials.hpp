#pragma once

#include "core/operations/detach/state.hpp"

// The phases of a detach that remove the agent and the credentials, on the member and on the
// control plane.
namespace core {

/// Adds the attachments annotation to the objects that karmadactl or karmada-agent created. This
/// has to happen while the Cluster still proves whose they are, so that a rerun can find them.
[[nodiscard]] Plan annotate_credentials(View& view, const DetachState& state);

/// Deletes the agents' Deployments. One that someone else deployed stays, unless
/// `--delete-unlabeled-agent` is given.
[[nodiscard]] Plan remove_agents(View& view, const DetachState& state);

/// Removes the attachment's objects from the member, except the credentials that this detach is
/// still using. If the member is unreachable, it only lists what may remain there.
[[nodiscard]] Plan clean_member(View& view, const DetachState& state);

/// For a detach that reaches the member with the token stored on the control plane. A token cannot
/// finish deleting its own permissions. So this makes the ClusterRoleBinding the owner of the
/// token's ServiceAccount, Secret and ClusterRole, and deletes the ClusterRoleBinding. The member's
/// garbage collector deletes the rest.
[[nodiscard]] Plan remove_own_account(View& view, const DetachState& state);

/// Removes the member's token Secrets and the agent's RBAC objects from the control plane.
[[nodiscard]] Plan clean_control_plane(View& view, const DetachState& state);

/// Deletes the agent's Leases and CSRs. It runs after the agent has lost the permission to create
/// new ones.
[[nodiscard]] Plan remove_agent_leases_and_csrs(View& view, const DetachState& state);

/// For a detach that uses the agent's credentials, this is the last write to the control plane. It
/// deletes the agent's ClusterRole, which owns the agent's other objects there.
[[nodiscard]] Plan revoke_agent_credentials(View& view, const DetachState& state);

/// Deletes the member's Secret with the agent's credentials, and its namespace. This comes last,
/// since a rerun would need that Secret.
[[nodiscard]] Plan remove_agent_secret(View& view, const DetachState& state);

}  // namespace core
