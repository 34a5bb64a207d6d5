#pragma once

#include "core/engine/cache/view.hpp"
#include "core/operations/promote/promotion.hpp"

// Waits for Karmada's controllers to take the promoted objects over.
namespace core {

/// Sets `is_taken_over` on each object that a Work has been applied to, and waits for the others.
/// Fails if an object has been replaced, or if another policy has claimed its template.
[[nodiscard]] Plan await_takeover(View& view, const PromoteRequest& request, Promotion& promotion);

}  // namespace core
