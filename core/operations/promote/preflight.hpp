#pragma once

#include "core/engine/cache/view.hpp"
#include "core/operations/promote/promotion.hpp"

// Decides what `promote` writes. It only reads, and reports every refusal at once.
namespace core {

/// Connects to the member, and verifies that the server is that member.
[[nodiscard]] std::optional<Endpoint> connect_for_promotion(View& view, Plan& plan,
                                                            const PromoteRequest& request);

/// Sets `promotion` once every read has been answered, unless the plan fails.
[[nodiscard]] Plan plan_promotion(View& view, const PromoteRequest& request, Promotion& promotion);

}  // namespace core
