#pragma once

#include "core/api/cluster.hpp"
#include "core/api/settings.hpp"
#include "core/engine/cache/view.hpp"
#include "core/engine/plan/plan.hpp"

namespace core {

/// For a Cluster that is not being deleted: its execution namespace, its finalizer, and the taints
/// that follow from its Ready condition.
[[nodiscard]] Plan decide_cluster_upkeep(View& view, const Cluster& cluster,
                                         const Settings& settings);

/// For a Cluster that is being deleted: deletes its execution namespace, and lets go of the Cluster
/// once that has gone and no binding names it. Its waits name what is in the way.
[[nodiscard]] Plan decide_cluster_removal(View& view, const Cluster& cluster);

}  // namespace core
