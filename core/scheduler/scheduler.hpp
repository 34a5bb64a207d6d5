#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/api/binding.hpp"
#include "core/api/cluster.hpp"
#include "core/api/policy.hpp"

// Chooses the clusters and their replicas for a binding, as a pure function. The result is that of
// karmada-scheduler if every cluster is Ready and the workload has not been placed yet.
namespace core {

/// Every Cluster on the control plane.
using Fleet = std::vector<Cluster>;

/// The input of the scheduler: what is to be placed, and where it is now.
struct ScheduleRequest {
  TemplateRef resource;
  Placement placement;
  std::int64_t replicas = 0;
  std::optional<Object> requirements;  ///< What one replica needs.
  std::vector<TargetCluster> current;  ///< The clusters that the binding has now.
  std::string affinity;                ///< The name of the `clusterAffinities` term in use.
  /// Clusters that must not be chosen, such as those with an eviction task.
  std::vector<std::string> excluded_clusters;
  bool placement_changed = false;
  bool fresh = false;  ///< A rebalance was requested, so the current placement is not preserved.
  /// This is an eviction, so the workload may leave a cluster because of cluster health.
  bool evicting = false;

  /// Whether the object has replicas to schedule. Any other object is propagated whole to every
  /// chosen cluster.
  [[nodiscard]] bool is_workload() const { return replicas > 0 || requirements.has_value(); }
  /// Whether the current targets were chosen under this placement, and no rebalance was requested.
  [[nodiscard]] bool keeps_placement() const { return !placement_changed && !fresh; }
  [[nodiscard]] bool is_divided() const {
    return is_workload() && placement.division != Division::duplicated;
  }
};

/// The reasons that a binding's `Scheduled` condition can have.
enum class ScheduleOutcome { success, no_cluster_fit, unschedulable, scheduler_error };

struct Schedule {
  ScheduleOutcome outcome = ScheduleOutcome::success;
  /// Sorted by name. After a failure this is empty if no cluster fits, and is otherwise the current
  /// targets without those that are deleted or must not be chosen.
  std::vector<TargetCluster> targets;
  std::string affinity;
  std::string message;  ///< Why scheduling failed.

  [[nodiscard]] bool succeeded() const { return outcome == ScheduleOutcome::success; }
};

[[nodiscard]] Schedule schedule(const ScheduleRequest& request, const Fleet& fleet,
                                const Guards& guards);

/// With `Assume::health`, every cluster is treated as if it were Ready and its API discovery were
/// complete.
enum class Assume { nothing, health };

/// Whether the cluster's `status.apiEnablements` has the template's kind and API version.
[[nodiscard]] bool lists_api(const Cluster& cluster, const TemplateRef& resource);

/// Runs the filters on a cluster. Returns nothing if the cluster passes, or else the first failure,
/// worded to follow the cluster's name: "is being deleted".
[[nodiscard]] std::optional<std::string> filter_cluster(const ScheduleRequest& request,
                                                        const ClusterAffinity& affinity,
                                                        const Cluster& cluster,
                                                        const Guards& guards,
                                                        Assume assume = Assume::nothing);

[[nodiscard]] const Cluster* find_cluster(const Fleet& fleet, const std::string& name);
[[nodiscard]] std::int64_t total_replicas(const std::vector<TargetCluster>& targets);

}  // namespace core
