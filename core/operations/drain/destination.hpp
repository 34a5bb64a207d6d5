#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/controllers/placement/failover.hpp"
#include "core/operations/drain/drain.hpp"

// Chooses the clusters to which a drain moves a workload, and builds the eviction tasks that start
// the move. None of these functions reads from a server or writes to one.
namespace core {

/// Returns the `producer` of the eviction tasks that a drain of this cluster writes.
[[nodiscard]] std::string drain_producer(const std::string& cluster);
/// The member to whose drain the task for `cluster` belongs: `cluster` itself if that is drained,
/// and otherwise the request's member, with which the workload has to leave `cluster`.
[[nodiscard]] const std::string& drain_owner(const DrainRequest& request,
                                             const std::string& cluster);
/// Whether the task evicts from the request's member, or a drain of that member wrote the task
/// because the workload had to leave a cluster that is not drained too.
[[nodiscard]] bool concerns_drain(const EvictionTask& task, const DrainRequest& request);
/// Whether a drain of the member wrote the task, and the member has been uncordoned since.
[[nodiscard]] bool is_abandoned_drain(const EvictionTask& task, const Cluster& member);

/// Where the scheduler places a binding once the drained clusters are excluded.
struct DrainDestination {
  std::vector<TargetCluster> targets;
  std::string affinity;  ///< The name of the entry of `clusterAffinities` that gave the targets.
  /// The clusters that take over from the drained cluster. Empty if the workload already runs on
  /// every other cluster that its policy allows.
  std::vector<std::string> replacements;
  /// The drained clusters that the binding leaves, and any other that the new placement drops.
  std::vector<std::string> leaving;
};

/// Schedules the binding without the drained members. Those in `kept` remain its targets, because
/// their copies cannot leave now. An error says why the workload has to stay on the member.
[[nodiscard]] Result<DrainDestination> find_drain_destination(const BindingState& state,
                                                              const DrainRequest& request,
                                                              const std::vector<std::string>& kept);

/// Returns the binding with its new targets, and with an eviction task for each cluster that it
/// leaves.
[[nodiscard]] Json start_drain_eviction(const BindingState& state, const DrainRequest& request,
                                        const DrainDestination& destination, PurgeMode mode);

/// Returns the entry of `clusterAffinities` that the binding has moved to, if the binding's status
/// still names an earlier entry. The caller has to correct the status: no scheduler reschedules a
/// divided workload whose replicas add up, and the next scaling would move the workload back.
[[nodiscard]] std::optional<std::string> outdated_affinity(const BindingState& state);

/// Whether an abandoned drain of the member wrote the task for another cluster, and the task still
/// suppresses the deletion of the copy there.
[[nodiscard]] bool is_displaced_by_drain(const EvictionTask& task, const Cluster& member);

}  // namespace core
