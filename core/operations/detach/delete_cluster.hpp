#pragma once

#include "core/operations/detach/state.hpp"

// The decisions of a detach about the Cluster and its execution namespace.
namespace core {

/// Deletes the Cluster, and waits until its execution namespace takes no new Work.
[[nodiscard]] Plan delete_cluster(View& view, Departure& departure, Time overdue);

/// Waits until both are gone, and names what holds them. It does the share of a controller-manager
/// or scheduler that has no live holder. From `overdue` on, it removes every finalizer in the way.
[[nodiscard]] Plan await_erasure(View& view, const Departure& departure, Time overdue);

}  // namespace core
