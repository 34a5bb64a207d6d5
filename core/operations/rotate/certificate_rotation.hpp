#pragma once

#include "core/operations/rotate/rotation.hpp"

namespace core {

/// Checks a pull member's agent, and gives the stages that get it a new certificate and start it
/// again. Karmada's agent reads its kubeconfig only once.
[[nodiscard]] Plan plan_certificate_rotation(View& view, const RotationSubject& subject,
                                             RotationResult& result);

}  // namespace core
