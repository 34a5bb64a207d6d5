#pragma once

#include <string>
#include <vector>

#include "core/membership/invitation.hpp"
#include "core/operations/attach/agent_update.hpp"

// The manifests that attach an invited member. They have musterctl's label and the attachments
// annotation, so a detach recognises the objects whichever tool has applied them.
namespace core {

inline constexpr const char* k_default_kubectl_image = "registry.k8s.io/kubectl:v1.34.1";

/// Every manifest but the Secret, with the Namespace first. If there are labels and a
/// `kubectl_image`, the last is a Job that labels the Cluster, since karmada-agent cannot.
[[nodiscard]] Result<std::vector<Json>> invitation_manifests(const AgentRequest& request,
                                                             const Attachment& attachment,
                                                             const InvitationRecord& record,
                                                             const std::string& kubectl_image);

/// The manifest of the Secret with the agent's kubeconfig.
[[nodiscard]] Json invitation_secret(const AgentRequest& request, const Attachment& attachment,
                                     const Connection& connection);

}  // namespace core
