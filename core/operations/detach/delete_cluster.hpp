#pragma once

#include "core/operations/detach/state.hpp"

// The phases of a detach that delete the Cluster and its execution namespace.
namespace core {

/// Deletes the Cluster, and waits until its execution namespace is terminating, so that no new Work
/// can be created there.
[[nodiscard]] Plan delete_cluster(View& view, DetachState& state);

/// Waits until the Cluster and its execution namespace are gone, and reports what blocks them. If
/// no controller-manager or no scheduler is running, it does that component's work for this
/// cluster. From `force_at` on, it removes every finalizer that blocks the deletion. It
/// also removes the eviction tasks that Karmada would keep for the cluster.
[[nodiscard]] Plan await_cluster_deletion(View& view, const DetachState& state);

}  // namespace core
