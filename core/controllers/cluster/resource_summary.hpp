#pragma once

#include "core/api/cluster.hpp"
#include "core/engine/cache/view.hpp"

// Sums up a member's nodes and pods for its Cluster's status. This is a part of Karmada's cluster
// status controller.
namespace core {

/// Builds a Cluster's `status.nodeSummary`.
[[nodiscard]] Json summarise_nodes(const Objects& nodes);

/// Builds a Cluster's `status.resourceSummary`. If the Cluster has `spec.resourceModels`, the
/// summary also counts the nodes in each grade.
[[nodiscard]] Json summarise_resources(const Cluster& cluster, const Objects& nodes,
                                       const Objects& pods);

}  // namespace core
