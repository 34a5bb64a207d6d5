#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/controllers/placement/failover.hpp"

// Tells how the eviction tasks of one binding belong together after a drain of several members has
// been abandoned, so that undoing the move off one member takes nothing from another.
namespace core {

/// The other members that the binding left in the same write as `member`, and to which it can
/// return now. They go back into the targets in one write too. The result is unknown only while a
/// read is pending.
[[nodiscard]] Required<std::vector<const Cluster*>> members_returning_with(
    View& view, const BindingState& state, const std::string& member);

/// The other members that the binding left in the same write as `member`, and that are still being
/// drained.
[[nodiscard]] std::vector<std::string> members_still_drained(const BindingState& state,
                                                             const std::string& member);

/// One of `candidates` that the binding left later than `member`, and to which it can return now.
/// That move has to be undone first: undone last, it would give up `member` as a mere replacement.
[[nodiscard]] std::optional<std::string> member_left_later(
    const BindingState& state, const std::string& member,
    const std::vector<std::string>& candidates);

}  // namespace core
