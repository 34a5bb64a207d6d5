#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/membership/agent_objects.hpp"
#include "core/membership/tls_bootstrap.hpp"

// What `register` and `invite` both create on the control plane: the agent's roles, and its
// certificate.
namespace core {

/// The agent's ClusterRole, followed by the namespaces that the agent needs.
[[nodiscard]] std::vector<DesiredObject> agent_role_and_namespaces(
    const ClusterRegisterOptions& options);

/// Checks that the credentials may create those objects and the agent's other roles. Returns the
/// control plane's ID.
std::optional<std::string> check_agent_access(View& view, Plan& plan,
                                              const ClusterRegisterOptions& options,
                                              const std::vector<kubeio::Access>& further = {});

/// Creates the objects of `agent_grants`, with the agent's ClusterRole as their owner.
[[nodiscard]] Plan ensure_agent_grants(View& view, const ClusterRegisterOptions& options,
                                       const Object& role, const Attachment& attachment);

/// Refuses a name under which an agent would get more than one member's permissions.
void check_agent_name(Plan& plan, const std::string& name);

/// Deletes the CSRs for this cluster name that have the deployed-by label and match `is_obsolete`.
[[nodiscard]] Plan delete_csrs_if(View& view, const std::string& name,
                                  const std::function<bool(const Object&)>& is_obsolete);

/// The Secret with the agent's kubeconfig for this connection to the control plane.
[[nodiscard]] DesiredObject agent_secret_for(const ClusterRegisterOptions& options,
                                             const AgentSpec& agent, const Connection& connection);

}  // namespace core
