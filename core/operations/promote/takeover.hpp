#pragma once

#include "core/engine/cache/view.hpp"
#include "core/operations/promote/promotion.hpp"

// Follows the member's objects until Karmada's controllers have taken them over.
namespace core {

/// Fails if an object has been changed or deleted on the member since its template was made.
[[nodiscard]] Plan check_unedited(View& view, const PromoteRequest& request,
                                  const Promotion& promotion);

/// Sets `is_taken_over` on each object that a Work has been applied to, and waits for the others.
/// Fails if an object is changed or deleted first, or if another policy has claimed its template.
[[nodiscard]] Plan await_takeover(View& view, const PromoteRequest& request, Promotion& promotion);

}  // namespace core
