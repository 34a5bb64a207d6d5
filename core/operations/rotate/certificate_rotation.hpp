#pragma once

#include "core/operations/rotate/rotation.hpp"

// Rotating the client certificate with which a pull member's agent connects to the control plane.
// It does on demand what karmada-agent's certificate rotation controller does near the expiry.
namespace core {

/// Checks the agent, and returns in `Plan::next_phases` the phases that obtain, verify and store a
/// new certificate and restart the agent. The restart is needed because karmada-agent reads its
/// kubeconfig only when it starts.
[[nodiscard]] Plan plan_certificate_rotation(View& view, const RotationSubject& subject,
                                             RotationResult& result);

/// Selects the member's CSRs that a rotation has created. A finished rotation leaves none.
[[nodiscard]] Query rotation_csrs_query(const std::string& name);

}  // namespace core
