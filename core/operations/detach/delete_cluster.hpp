#pragma once

#include "core/operations/detach/state.hpp"

// The phases of a detach that delete the Cluster and its execution namespace.
namespace core {

/// Deletes the Cluster, and waits until its execution namespace is terminating, so that no new Work
/// can be created there.
[[nodiscard]] Plan delete_cluster(View& view, DetachState& state);

/// Waits until the Cluster and its execution namespace are gone, and reports what blocks them. If
/// no controller-manager or no scheduler is running, it does that component's work for this
/// cluster. From `force_at` on, it removes every finalizer that blocks the deletion.
[[nodiscard]] Plan await_cluster_deletion(View& view, const DetachState& state);

/// Once the Cluster is gone, removes the eviction tasks that Karmada has started for it. Karmada
/// keeps such a task until a replacement is healthy or the task times out, and meanwhile does not
/// schedule the binding to a cluster of that name. Karmada 1.12 starts one for every binding of a
/// Cluster that is being deleted.
[[nodiscard]] Plan remove_eviction_tasks(View& view, const DetachState& state);

}  // namespace core
