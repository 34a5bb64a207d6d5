#pragma once

#include "core/api/cluster.hpp"
#include "core/engine/cache/view.hpp"

namespace core {

/// A Cluster's `status.nodeSummary`.
[[nodiscard]] Json summarise_nodes(const Objects& nodes);

/// A Cluster's `status.resourceSummary`, with its nodes counted by the grades of its
/// `spec.resourceModels` if it has any.
[[nodiscard]] Json summarise_resources(const Cluster& cluster, const Objects& nodes,
                                       const Objects& pods);

}  // namespace core
