#pragma once

#include <optional>

#include "core/operations/detach/state.hpp"

namespace core {

/// The preflight of a detach, which only reads. Once its plan is settled, `found` says what there
/// is to do, or is empty if there is nothing; the plan's notes say what will be deleted.
[[nodiscard]] Plan survey(View& view, const DetachRequest& request, Time started,
                          std::optional<Departure>& found);

}  // namespace core
