#pragma once

#include "core/api/cluster.hpp"
#include "core/api/settings.hpp"
#include "core/engine/cache/view.hpp"
#include "core/engine/plan/plan.hpp"

// Manages each Cluster's execution namespace, finalizer and taints. The counterpart is Karmada's
// cluster controller (pkg/controllers/cluster).
namespace core {

/// Ensures that a Cluster that is not terminating has its finalizer, its execution namespace, and
/// the taints that its conditions call for.
[[nodiscard]] Plan reconcile_cluster(View& view, const Cluster& cluster, const Settings& settings);

/// Deletes the Works and the execution namespace of a terminating Cluster. Removes the Cluster's
/// finalizer once the namespace is gone and no binding names the cluster. The plan's waits name
/// whatever blocks the deletion.
[[nodiscard]] Plan reconcile_cluster_deletion(View& view, const Cluster& cluster);

}  // namespace core
