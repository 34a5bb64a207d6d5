#pragma once

#include <optional>

#include "core/engine/cache/view.hpp"

// Detects a karmada-controller-manager that runs without leader election and so has no Lease. The
// `managedFields` of Clusters show that it has run. Whether it processes a WorkloadRebalancer that
// matches no workload shows whether it is still running.
namespace core {

/// The time of karmada-controller-manager's latest write to any Cluster.
[[nodiscard]] Required<std::optional<Time>> last_write_to_clusters(View& view);

struct ManagerCheck {
  Plan plan;
  /// Set if a controller-manager has processed the WorkloadRebalancer.
  std::optional<Error> other_leader;
  /// No controller-manager processed the WorkloadRebalancer in time, so none is running.
  bool has_timed_out = false;
};

/// Creates the WorkloadRebalancer and gives a controller-manager 10 s to process it. The check is
/// repeated each time the WorkloadRebalancer's TTL expires.
[[nodiscard]] ManagerCheck check_for_manager(View& view);

}  // namespace core
