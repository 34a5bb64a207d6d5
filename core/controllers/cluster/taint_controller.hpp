#pragma once

#include <optional>
#include <vector>

#include "core/api/cluster.hpp"
#include "core/api/settings.hpp"
#include "core/engine/cache/view.hpp"
#include "core/engine/plan/plan.hpp"

namespace core {

/// The Cluster's taints as its conditions call for them, or nothing if they already are so. Three
/// rules apply in turn, as one result so that none undoes another: NoSchedule while it is not
/// Ready; NoExecute after `failover_eviction_timeout`; and ClusterTaintPolicies, oldest first. The
/// last two need failover. What it waits for, and when to look again, go into the plan.
[[nodiscard]] std::optional<std::vector<Taint>> changed_taints(View& view, Plan& plan,
                                                               const Cluster& cluster,
                                                               const Settings& settings);

/// Whether the ClusterTaintPolicy would put the taint back on the cluster as it now is.
[[nodiscard]] bool imposes_taint(const Object& policy, const Cluster& cluster, const Taint& taint);

/// The value of `spec.taints`: null if there are none.
[[nodiscard]] Json write_taints(const std::vector<Taint>& taints);

}  // namespace core
