#pragma once

#include <vector>

#include "core/operations/detach/state.hpp"

// Member objects that a detach keeps only because it could not check that deleting them is safe.
// Each gets the label `unchecked.musterctl.karmada.io/NAME`, by which a later run finds the object
// after its Work is gone.
namespace core {

/// Searches the member for that label, and fills in `leftovers`. It searches only if an earlier run
/// of the detach has started.
void find_leftovers(View& view, Plan& plan, DetachState& state);

/// Deletes each object in `leftovers` whose verdict now allows that.
[[nodiscard]] Plan delete_leftovers(View& view, const DetachState& state);

/// Whether the Work's member objects get the unchecked label: they stay because they could not be
/// checked, because they hold volumes, or because the member is lost.
[[nodiscard]] bool needs_unchecked_label(const DetachState& state,
                                         const removal::JudgedWork& judged);

/// An error for each check that could not be completed although the member is reachable.
[[nodiscard]] std::vector<Error> unfinished_checks(View& view, const DetachState& state);

}  // namespace core
