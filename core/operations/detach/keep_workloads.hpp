#pragma once

#include "core/operations/detach/state.hpp"

// The parts of a detach that are specific to `--keep-workloads`, which leaves every propagated
// object on the member. The Works themselves are handled in delete_works.hpp.
namespace core {

/// A preflight check. It turns `keeps_workloads` on if an earlier run has put the keep-workloads
/// annotation on the Cluster, and refuses `--keep-workloads` if the workloads can no longer be kept
/// unchanged.
void check_keep_workloads(Plan& plan, DetachState& state);

/// Puts the keep-workloads annotation on the Cluster, so that a rerun keeps the workloads even
/// without the flag.
[[nodiscard]] Plan record_keep_workloads(View& view, const DetachState& state);

/// Fails a detach that deletes the workloads as soon as another run has put the keep-workloads
/// annotation on the Cluster.
[[nodiscard]] Plan yield_to_keep_workloads(View& view, const DetachState& state);

/// Removes the labels and annotations that Karmada's execution controller leaves on preserved
/// objects. It must run while the held Works, which name those objects, still exist.
[[nodiscard]] Plan unmark_kept(View& view, const DetachState& state);

}  // namespace core
