#pragma once

#include "core/api/aliases.hpp"

// Applies the overriders of one rule of an OverridePolicy or a ClusterOverridePolicy.
namespace core {

/// Applies the `overriders` in Karmada's order: image, command, args, labels, annotations, field,
/// plaintext. A failure leaves the object partly changed.
[[nodiscard]] Result<> apply_overriders(Json& object, const Json& overriders);

}  // namespace core
