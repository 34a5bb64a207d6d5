#pragma once

#include <optional>
#include <vector>

#include "core/controllers/execution/apply.hpp"
#include "core/engine/cache/view.hpp"

// Backs off when something on a member reverts every write of a Work. The first few writes are sent
// at once; after those the delay doubles each time, from 1 s up to 5 min, until a write stays in
// place for a minute.
namespace core {

inline constexpr const char* k_contested_condition = "Contested";

/// Plans the write to the member, or delays it if the member has reverted the last few writes. Call
/// this in every reconcile that needs the write, or the time at which the last write was reverted
/// is forgotten.
[[nodiscard]] ApplyResult plan_with_backoff(View& view, const Work& work, Step step,
                                            const std::optional<Object>& live);

/// Sets the `Contested` condition in `status`, with an Event in `plan`, if the member keeps
/// reverting a write. Removes the condition once the last write has stayed in place.
void update_contested_condition(View& view, Plan& plan, Json& status, const Work& work,
                                const std::vector<ApplyResult>& apply_results);

}  // namespace core
