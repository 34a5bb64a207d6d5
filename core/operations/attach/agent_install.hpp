#pragma once

#include <optional>

#include "core/operations/attach/register.hpp"

// The decisions of `register` about the agent on the member.
namespace core {

/// On the agent's Pods: what they were last started again for.
inline constexpr const char* k_restart_annotation = "musterctl.karmada.io/restarted-for";

/// That no agent is in the way: none for this name but one of ours in the right namespace, and none
/// for another name or control plane in its place. `hub` is known once the token has proved it, and
/// `attachment` once the control plane has been seen.
void check_agents(View& view, Plan& plan, const Registration& registration,
                  const std::optional<Connection>& hub,
                  const std::optional<Attachment>& attachment);

/// The agent's stored credentials, if they are this cluster's, for this control plane, and in date.
[[nodiscard]] std::optional<Connection> usable_credentials(const Observed<Object>& secret,
                                                           const std::string& cluster,
                                                           const Connection& hub, Time now);

[[nodiscard]] Plan store_agent_credentials(View& view, const Registration& registration,
                                           const Attachment& attachment,
                                           const Connection& connection);

/// Creates the Deployment, or makes the registration's changes in it. A `restart` that is not empty
/// makes a running agent start again, once for each value.
[[nodiscard]] Plan deploy_agent(View& view, const Registration& registration,
                                const Attachment& attachment, const std::string& restart);

/// Makes an agent that is deployed start again, once for each value of `restart`.
[[nodiscard]] Plan restart_agent(View& view, const Site& member, const ObjectRef& deployment,
                                 const std::string& restart);

/// Waits until the agent is running, and its Cluster is Ready.
[[nodiscard]] Plan await_agent(View& view, const Registration& registration);
[[nodiscard]] Plan await_agent(View& view, const Site& member, const ObjectRef& ref);

[[nodiscard]] Hint agent_log_hint(const std::string& member, const ObjectRef& deployment);

}  // namespace core
