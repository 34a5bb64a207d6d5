#pragma once

#include <optional>
#include <vector>

#include "core/api/cluster.hpp"
#include "core/api/settings.hpp"
#include "core/engine/cache/view.hpp"
#include "core/engine/plan/plan.hpp"

// Derives a Cluster's taints from its conditions. The counterparts are the condition taints of
// Karmada's cluster controller, and its ClusterTaintPolicy controller.
namespace core {

/// The taints that the Cluster should have, or `nullopt` if they need no change now. Three rules
/// apply in this order, and give one result so that no rule undoes the write of another:
/// - a NoSchedule taint while the Cluster is not Ready;
/// - a NoExecute taint once it has not been Ready for `failover_eviction_timeout`;
/// - the ClusterTaintPolicies, oldest first.
///
/// The last two rules need the Failover feature gate. Waits and the requeue time are added to
/// `plan`.
[[nodiscard]] std::optional<std::vector<Taint>> changed_taints(View& view, Plan& plan,
                                                               const Cluster& cluster,
                                                               const Settings& settings);

/// Whether the ClusterTaintPolicy would add the taint, given the cluster's current conditions.
[[nodiscard]] bool would_add_taint(const Object& policy, const Cluster& cluster,
                                   const Taint& taint);

/// The JSON for `spec.taints`, which is null if there are no taints.
[[nodiscard]] Json write_taints(const std::vector<Taint>& taints);

}  // namespace core
