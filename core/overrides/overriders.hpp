#pragma once

#include "core/api/aliases.hpp"

namespace core {

/// Applies one rule's `overriders` in Karmada's order: image, command, args, labels, annotations,
/// field, plaintext. A failure leaves the object half changed.
[[nodiscard]] Result<> apply_overriders(Json& object, const Json& overriders);

}  // namespace core
