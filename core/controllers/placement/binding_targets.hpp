#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/api/binding.hpp"
#include "core/removal/verdict.hpp"

// A binding's target clusters and graceful eviction tasks, as one value that scheduling, failover,
// `drain` and `rescue` read, edit and write back. Also the reasons that an eviction task can have.
namespace core {

inline constexpr const char* k_taint_reason = "TaintUntolerated";
inline constexpr const char* k_application_reason = "ApplicationFailure";
/// Nothing is wrong with this cluster, but an eviction from another cluster moved the whole
/// workload.
inline constexpr const char* k_displaced_reason = "Displaced";
/// The eviction is complete, but the old copy stays because deleting it would delete a volume.
inline constexpr const char* k_volume_kept_reason = "VolumeKept";
/// On a dependency: a parent binding, which needs the dependency, is being evicted from the
/// cluster.
inline constexpr const char* k_parent_evicted_reason = "ParentEvicted";

inline constexpr const char* k_drained_reason = "Drained";
/// On a dependency: a workload that needs the dependency is being drained from the cluster.
inline constexpr const char* k_drain_dependency_reason = "DrainDependency";
/// The copy was a replacement in an eviction that has been cancelled, and may not be deleted yet.
inline constexpr const char* k_cancelled_reason = "EvictionCancelled";
/// The purge mode was `Directly`, but under Karmada's controllers the replacement has started
/// already. The old copy does not wait for the replacement to be healthy, and its eviction is
/// cancelled only if another object needs that copy.
inline constexpr const char* k_replacement_started_reason = "ReplacementStarted";
/// The field of an eviction task that has the names of the binding's targets before the eviction.
inline constexpr const char* k_clusters_before_field = "clustersBeforeFailover";

/// Whether the task exists only to keep a dependency on the cluster of its parent's old copy.
[[nodiscard]] inline bool is_dependency_task(const EvictionTask& task) {
  return task.reason == k_parent_evicted_reason || task.reason == k_drain_dependency_reason;
}

struct Eviction {
  EvictionTask task;
  /// The binding's targets before the eviction. Not set for a task that musterctl's controllers
  /// have neither started nor adopted.
  std::optional<std::vector<TargetCluster>> before;
};

/// The part of a binding that scheduling and failover decide.
struct BindingTargets {
  std::vector<TargetCluster> targets;  ///< Sorted by name.
  std::string affinity;                ///< The name of the `clusterAffinities` entry in use.
  std::vector<Eviction> evictions;
  /// See `Binding::advance_holds`. Each method below that lets a copy go, or removes its task, also
  /// removes its advance hold.
  std::vector<TargetCluster> advance_holds;
  /// For application failover: since when the copy on each cluster has been unhealthy.
  std::map<std::string, Time> unhealthy_since;
  /// The clusters from which application failover has evicted the workload without waiting for a
  /// healthy replacement, and when it did so. The workload is not failed over back to them.
  std::map<std::string, Time> failed_at;

  [[nodiscard]] bool is_target(const std::string& cluster) const {
    return find_target(targets, cluster) != nullptr;
  }
  [[nodiscard]] const Eviction* eviction_from(const std::string& cluster) const;
  [[nodiscard]] bool has_target_or_task(const std::string& cluster) const {
    return is_target(cluster) || eviction_from(cluster) != nullptr;
  }
  /// Replaces the eviction that is from the same cluster as `amended`.
  void amend_eviction(const Eviction& amended);
  /// Clears `suppressDeletion` on a `Directly` eviction, which lets the old copy be deleted. Throws
  /// unless the verdict allows the removal.
  void lift_suppression(const std::string& cluster, const removal::Verdict& verdict);
  /// Removes the task, which lets the old copy's Work be deleted. Throws unless the verdict allows
  /// the removal.
  void end_eviction(const std::string& cluster, const removal::Verdict& verdict);
  /// Removes the task without checking a verdict, as when the cluster is a target again, gets
  /// another task, or has no Work.
  void forget_eviction(const std::string& cluster);
};

[[nodiscard]] BindingTargets read_binding_targets(const Binding& binding);
/// The clusters whose `Eviction::before` is still stored although their task is gone. Karmada
/// leaves that behind when it ends one of musterctl's tasks, which it does only after someone has
/// set `suppressDeletion: false`. `write_binding_targets` removes what is left.
[[nodiscard]] std::vector<std::string> evictions_ended_by_others(const Binding& binding);
/// Writes everything to the binding except `affinity`, which is a status field (see
/// `set_pending_affinity`).
void write_binding_targets(Json& binding, const BindingTargets& binding_targets);
/// The plan that patches the binding with `write_binding_targets`. It is empty if nothing changes.
[[nodiscard]] Plan patch_binding_targets(const Binding& binding,
                                         const BindingTargets& binding_targets, std::string reason);

}  // namespace core
