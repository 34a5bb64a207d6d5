#pragma once

#include "core/api/cluster.hpp"
#include "core/api/settings.hpp"
#include "core/engine/cache/view.hpp"
#include "core/engine/plan/plan.hpp"

// Writes each Cluster's status. The counterparts are Karmada's cluster status controller, and the
// part of its cluster controller that monitors the agents' Leases.
namespace core {

/// Updates the Cluster's status from the member: the Ready condition, the Kubernetes version, the
/// APIs, and the node and resource summaries. `member` is unknown if there are no usable
/// credentials, which is reported as `Ready=False`.
[[nodiscard]] Plan reconcile_cluster_status(View& view, const Cluster& cluster,
                                            const Observed<Endpoint>& member,
                                            const Settings& settings);

/// Sets a pull member's Ready condition to Unknown once its agent has not renewed its Lease for the
/// grace period. The period starts again when this process starts, or reconnects to the control
/// plane.
[[nodiscard]] Plan reconcile_agent_lease(View& view, const Cluster& cluster,
                                         const Settings& settings);

}  // namespace core
