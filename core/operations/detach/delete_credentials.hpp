#pragma once

#include "core/operations/detach/state.hpp"

// The decisions of a detach about agents and credentials.
namespace core {

/// Puts our mark on what Karmada's own tools made, while the Cluster still proves whose it is.
[[nodiscard]] Plan mark_credentials(View& view, const Departure& departure);

[[nodiscard]] Plan remove_agents(View& view, const Departure& departure);

/// Everything on the member, except what the detach itself still needs.
[[nodiscard]] Plan clean_member(View& view, const Departure& departure);

/// For a detach that has only the stored token: hands that token's account, Secret and role to its
/// binding and deletes the binding, so that the member's garbage collector does what we no longer
/// may.
[[nodiscard]] Plan remove_own_account(View& view, const Departure& departure);

/// The stored tokens, and an agent's roles, on the control plane.
[[nodiscard]] Plan clean_hub(View& view, const Departure& departure);

/// An agent's Leases and certificate requests, once it may no longer make new ones.
[[nodiscard]] Plan remove_agent_records(View& view, const Departure& departure);

/// For a detach that has only the agent's credentials, as its last write to the control plane:
/// deletes the ClusterRole that owns the rest.
[[nodiscard]] Plan revoke_borrowed(View& view, const Departure& departure);

/// The Secret that those credentials came from, and its namespace, which a rerun would have needed.
[[nodiscard]] Plan remove_borrowed_secret(View& view, const Departure& departure);

}  // namespace core
