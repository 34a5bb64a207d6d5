#pragma once

#include "core/operations/rotate/rotation.hpp"

// Rotating the ServiceAccount tokens that the control plane stores for a member.
//
// A long-lived ServiceAccount token contains no timestamp and no serial number. With an RSA signing
// key, a recreated token Secret therefore gets exactly the same token as before. So the
// ServiceAccount itself is recreated, which also revokes every other token that was issued for it.
// In the meantime the control plane uses a temporary ServiceAccount with the same ClusterRole. In
// the end the member has only the objects that `join` creates.
namespace core {

/// Checks the ServiceAccounts, the permissions and the route, and returns the phases of the
/// rotation in `Plan::next_phases`.
///
/// For a pull member, `agent_phases` are the phases that rotate its certificate. They run after the
/// new tokens are stored, and before the final wait.
[[nodiscard]] Plan plan_token_rotation(View& view, const RotationSubject& subject,
                                       RotationResult& result,
                                       const std::vector<Phase>& agent_phases = {});

}  // namespace core
