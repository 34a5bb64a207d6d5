#pragma once

#include <cstdint>
#include <vector>

#include "core/scheduler/scheduler.hpp"

// The scheduler's steps after filtering: estimating available replicas, selecting clusters and
// assigning replicas. Karmada's counterparts are its general estimator, SelectClusters and
// AssignReplicas.
namespace core {

/// A cluster that has passed the filters.
struct Candidate {
  const Cluster* cluster = nullptr;
  bool is_target = false;               ///< The binding already places the object on this cluster.
  std::int64_t assigned = 0;            ///< The replicas that the binding has there now.
  std::int64_t available_replicas = 0;  ///< How many more replicas fit.
  /// The cluster is not Ready, so it keeps its replicas and gets no more.
  bool takes_no_more = false;

  /// How many replicas the cluster can run in all.
  [[nodiscard]] std::int64_t capacity() const { return assigned + available_replicas; }
};

using Candidates = std::vector<Candidate>;

/// Estimates how many more replicas fit, from the cluster's resource summary and resource models.
[[nodiscard]] std::int64_t estimate_available_replicas(const Cluster& cluster,
                                                       const std::optional<Object>& requirements);

/// The candidates that the placement's spread constraints select.
[[nodiscard]] Result<Candidates> select_clusters(const ScheduleRequest& request,
                                                 Candidates candidates);

/// Assigns the replicas to the chosen clusters. The result is sorted by name and, for a workload,
/// leaves out any cluster that gets no replicas.
[[nodiscard]] Result<std::vector<TargetCluster>> assign_replicas(const ScheduleRequest& request,
                                                                 const Candidates& chosen);

}  // namespace core
