#pragma once

#include <optional>

#include "core/operations/attach/register.hpp"

// The parts of `register` that check, deploy and wait for karmada-agent on the member. `rotate`
// also uses them to restart the agent.
namespace core {

/// An annotation on the agent's Pod template. Changing it restarts the agent, as `kubectl rollout
/// restart` does. Each run has its own value: the random name of its CSR.
inline constexpr const char* k_restart_annotation = "musterctl.karmada.io/restarted-for";

/// A preflight check. It adds a failure to the plan if:
/// - the agent's Deployment name is taken by an agent for another cluster name or control plane, by
///   an agent that someone else deployed, or by something that is not an agent;
/// - an agent for this cluster name runs under another namespace or Deployment name, unless it is
///   annotated for another attachment;
/// - someone else's Secret has the name of the agent's kubeconfig Secret.
///
/// `control_plane` is empty until the bootstrap token has verified the control plane, and
/// `attachment` is empty until the control plane's ID has been read. The checks that need them are
/// skipped meanwhile.
void check_agents(View& view, Plan& plan, const RegisterRequest& request,
                  const std::optional<Connection>& control_plane,
                  const std::optional<Attachment>& attachment);

/// The connection in the agent's kubeconfig Secret, if it leads to this control plane and its
/// certificate is for this cluster and valid for more than five minutes.
[[nodiscard]] std::optional<Connection> usable_credentials(const Observed<Object>& secret,
                                                           const std::string& cluster,
                                                           const Connection& control_plane,
                                                           Time now);

/// Creates or updates the member's Secret that holds the agent's kubeconfig.
[[nodiscard]] Plan store_agent_credentials(View& view, const RegisterRequest& request,
                                           const Attachment& attachment,
                                           const Connection& connection);

/// Creates the agent's Deployment, or applies the user's changes to the existing one. If `restart`
/// is not empty, it is set as `k_restart_annotation` on an existing Deployment, so the agent
/// restarts once for each distinct value.
[[nodiscard]] Plan deploy_agent(View& view, const RegisterRequest& request,
                                const Attachment& attachment, const std::string& restart);

/// Restarts an existing agent, once for each distinct value of `restart`.
[[nodiscard]] Plan restart_agent(View& view, const Endpoint& member, const ObjectRef& deployment,
                                 const std::string& restart);

/// Waits until the agent's Deployment has rolled out and its Cluster is Ready.
[[nodiscard]] Plan await_agent(View& view, const Endpoint& member, const ObjectRef& ref);

[[nodiscard]] Hint agent_log_hint(const std::string& member, const ObjectRef& deployment);

}  // namespace core
