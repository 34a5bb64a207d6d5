#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/operations/drain/workloads.hpp"

// Reconciles each binding during a drain: starts its eviction, waits for the replacement, and then
// ends the eviction task so that the old copy is deleted.
namespace core {

/// The result of reconciling one binding.
struct DrainResult {
  DrainMove move;
  Plan plan;  ///< Writes only to that binding.
  /// The clusters from which `plan` starts to evict. Karmada deletes a binding's dependencies as
  /// soon as the binding leaves a cluster, so `plan` must wait until `pin_dependency` has protected
  /// each dependency there.
  std::vector<std::string> leaving;
};

/// Takes the next step for each binding. The results have the same keys as `items`.
[[nodiscard]] std::map<std::string, DrainResult> reconcile_drain_items(View& view,
                                                                       const DrainRequest& request,
                                                                       const Cluster& member,
                                                                       const DrainItems& items);

}  // namespace core
