#pragma once

#include "core/operations/detach/state.hpp"

// The decisions of a detach that leaves every workload running, beyond holding their Works.
namespace core {

/// Takes up an intent that the Cluster records, and refuses one that can no longer be ensured.
void check_keeping(Plan& plan, Departure& departure);

[[nodiscard]] Plan record_keeping(View& view, const Departure& departure);

/// Fails once another run has recorded the wish to keep the workloads, and this one does not have
/// it.
[[nodiscard]] Plan yield_to_keeping(View& view, const Departure& departure);

/// Takes off the marks that Karmada's own executor leaves on what it preserves, while the held
/// Works still say where those are.
[[nodiscard]] Plan unmark_kept(View& view, const Departure& departure);

}  // namespace core
