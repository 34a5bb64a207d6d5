#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/controllers/placement/failover.hpp"

// Where a drain sends a workload, and how it tells the controllers. All pure.
namespace core {

/// The `producer` of the tasks that a drain of this cluster writes.
[[nodiscard]] std::string drain_producer(const std::string& cluster);
/// Whether the task is from the cluster, or its drain has moved the workload off another too.
[[nodiscard]] bool concerns_drain(const EvictionTask& task, const std::string& cluster);
/// Whether the task is a drain's, and the member has been uncordoned since.
[[nodiscard]] bool is_abandoned_drain(const EvictionTask& task, const Cluster& member);

struct DrainRoute {
  std::vector<Target> targets;
  std::string affinity;
  /// Those that take over. None where it already runs on every other cluster that it may.
  std::vector<std::string> takers;
  std::vector<std::string> leaving;  ///< The drained cluster, and any that it can only leave too.
};

/// What the scheduler makes of the binding without the cluster, or why it has to stay there.
[[nodiscard]] Result<DrainRoute> find_drain_route(const Situation& situation,
                                                  const std::string& cluster);

/// The binding with its new targets, and a task for each cluster that it leaves.
[[nodiscard]] Json start_drain_eviction(const Situation& situation, const std::string& cluster,
                                        const DrainRoute& route, PurgeMode mode);

/// The ordered affinity that an object has moved to, if its status names another. No scheduler
/// looks again at a divided workload whose replicas add up, and its next scaling would move it
/// back.
[[nodiscard]] std::optional<std::string> outdated_affinity(const Situation& situation);

/// Whether such a drain has also taken the workload off another cluster, whose copy this task
/// keeps.
[[nodiscard]] bool is_displaced_by_drain(const EvictionTask& task, const Cluster& member);

}  // namespace core
