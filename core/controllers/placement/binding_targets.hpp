#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/api/binding.hpp"
#include "core/removal/verdict.hpp"

namespace core {

inline constexpr const char* k_taint_reason = "TaintUntolerated";
inline constexpr const char* k_application_reason = "ApplicationFailure";
/// The cluster is sound, but the eviction of another moved the whole workload.
inline constexpr const char* k_displaced_reason = "Displaced";
/// The eviction is over, but deleting the old copy would delete a volume.
inline constexpr const char* k_volume_reason = "VolumeKept";
/// On a dependency: the binding that needs it is being evicted.
inline constexpr const char* k_parent_reason = "ParentEvicted";

inline constexpr const char* k_drained_reason = "Drained";
/// On a dependency: what needs it is being drained.
inline constexpr const char* k_pin_reason = "DrainDependency";
/// The copy was a replacement in an eviction that has been cancelled, and may not go yet.
inline constexpr const char* k_cancelled_reason = "EvictionCancelled";
/// In an eviction task: the names of the targets that the binding had.
inline constexpr const char* k_clusters_before_field = "clustersBeforeFailover";

/// Whether the task only keeps a dependency with its parent's old copy.
[[nodiscard]] inline bool is_dependency_task(const EvictionTask& task) {
  return task.reason == k_parent_reason || task.reason == k_pin_reason;
}

struct Eviction {
  EvictionTask task;
  /// The targets that the binding had. Nothing for a task that the core did not start or adopt.
  std::optional<std::vector<Target>> before;
};

/// The part of a binding that scheduling and failover decide.
struct Layout {
  std::vector<Target> targets;  ///< By name.
  std::string affinity;
  std::vector<Eviction> evictions;
  std::map<std::string, Time> unhealthy_since;  ///< By cluster, for application failover.
  /// The clusters that application failover has left with no healthy replacement, and when.
  std::map<std::string, Time> failed_at;

  [[nodiscard]] const Eviction* eviction_from(const std::string& cluster) const;
  /// Replaces the eviction from the same cluster.
  void amend_eviction(const Eviction& amended);
  /// Lets the old copy of a `Directly` eviction be deleted. The verdict must allow that.
  void lift_suppression(const std::string& cluster, const removal::Verdict& verdict);
  /// Ends the task, which lets the old copy's Work be deleted. The verdict must allow that.
  void end_eviction(const std::string& cluster, const removal::Verdict& verdict);
  /// Drops a task whose cluster is a target again, gets another task, or has no Work.
  void forget_eviction(const std::string& cluster);
};

[[nodiscard]] Layout read_layout(const Binding& binding);
/// Writes all of it but the affinity, which belongs to the status.
void write_layout(Json& binding, const Layout& layout);

}  // namespace core
