#pragma once

#include "core/operations/detach/state.hpp"

// Finding what an attachment has put on each side: by our marks wherever they are, and by the names
// that upstream's tools use. Each function fills in its part of the departure, and says whether it
// has found anything that is this attachment's alone.
namespace core {

/// The agents, `shares_member` and `on_member`. It settles `cluster_namespace` too.
bool trace_member(View& view, Plan& plan, Departure& departure);

/// `on_hub`, after `trace_member`.
bool trace_hub(View& view, Plan& plan, Departure& departure);

/// The Secret with the agent's way to the control plane, and that connection.
struct AgentCredentials {
  ObjectRef secret;
  Connection connection;
};

/// For an `unregister` that was given no kubeconfig for the control plane.
std::optional<AgentCredentials> borrow_credentials(View& view, Plan& plan,
                                                   const DetachRequest& request);

}  // namespace core
