#pragma once

#include <vector>

#include "core/operations/detach/state.hpp"

// What a detach keeps only because it could not check it. Each such object gets a label on the
// member, by which a later run finds the object after its Work has gone.
namespace core {

/// Fills in `leftovers`, where an earlier run may have left any.
void find_leftovers(View& view, Plan& plan, Departure& departure);

/// Deletes the leftovers that may go now.
[[nodiscard]] Plan delete_leftovers(View& view, const Departure& departure);

/// Whether the copies are to have that label.
[[nodiscard]] bool stays_on_record(const Departure& departure, const removal::JudgedWork& judged);

/// An error for each look that has failed at a member that answers.
[[nodiscard]] std::vector<Error> unfinished_checks(View& view, const Departure& departure);

}  // namespace core
