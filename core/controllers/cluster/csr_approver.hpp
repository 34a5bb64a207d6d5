#pragma once

#include "core/engine/cache/view.hpp"
#include "core/engine/plan/plan.hpp"
#include "kubeio/pki/pki.hpp"

// Approves the CertificateSigningRequests of pull members' agents. The counterpart is Karmada's
// agent CSR approving controller (pkg/controllers/certificate/approver).
namespace core {

/// Whether the subject has an agent's user name, and the agents' group as its only group.
[[nodiscard]] bool is_agent_subject(const kubeio::Subject& subject);

/// Approves a CSR for an agent's client certificate if the requester may create
/// `certificatesigningrequests/clusteragent`. A requester that asks for a certificate in its own
/// name may have `certificatesigningrequests/selfclusteragent` instead. Any other CSR is left
/// pending, and is never denied.
[[nodiscard]] Plan reconcile_csr(View& view, const ObjectRef& request);

}  // namespace core
