#pragma once

#include "core/operations/rotate/rotation.hpp"

// Rotating the tokens that the control plane has for a member.
//
// A lasting token has no date and no serial number: under an RSA key, a Secret that is made again
// gets the very token that it had. So the account itself is made again, which also ends every other
// token that was issued for it. Meanwhile the control plane uses a stand-in with the same role.
// The member ends with just the objects that `join` makes.
namespace core {

/// Checks what is there, and gives the stages that follow.
///
/// A pull member's `agent_stages` run once the new tokens are stored, before the last wait.
[[nodiscard]] Plan plan_token_rotation(View& view, const RotationSubject& subject,
                                       RotationResult& result,
                                       const std::vector<Stage>& agent_stages = {});

}  // namespace core
