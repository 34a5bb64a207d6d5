#pragma once

#include <optional>

#include "core/operations/detach/state.hpp"

// The preflight of `unjoin` and `unregister`: it finds what the detach would remove, and whether
// the detach is allowed.
namespace core {

/// Runs the preflight, which writes nothing. Once its plan is settled, `found` holds the input for
/// `detach_job`, or is empty if there is nothing to detach. The plan's notes list what will be
/// deleted.
[[nodiscard]] Plan detach_preflight(View& view, const DetachRequest& request, Time started,
                                    std::optional<DetachState>& found);

}  // namespace core
