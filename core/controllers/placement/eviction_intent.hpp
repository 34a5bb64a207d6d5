#pragma once

#include <string>
#include <vector>

#include "core/controllers/placement/failover.hpp"
#include "core/removal/assessor.hpp"

// Translates a binding's eviction tasks into a `removal::Intent`, from which core/removal decides
// whether a copy may be deleted. Also builds the tasks that keep a copy which may not be.
namespace core {

/// Longer than an informer can lag behind the API server without noticing.
inline constexpr Duration k_max_informer_lag = 15s;

/// The binding's targets before the eviction. If musterctl has not stored them, only the names in
/// the task's `clustersBeforeFailover` are known. For a divided workload every current target then
/// counts as new, since any of them may have been given more replicas.
[[nodiscard]] std::vector<TargetCluster> targets_before(const Binding& binding,
                                                        const Eviction& eviction);

/// Works out which of the binding's targets replace the evicted cluster, given the targets before
/// the eviction.
[[nodiscard]] removal::Move move_since(const Binding& binding,
                                       const std::vector<TargetCluster>& before,
                                       const EvictionTask& task);

/// What the stored binding calls for on the member: that its copy stays, moves, or is unwanted.
[[nodiscard]] removal::Intent stored_intent(const Binding& binding, const std::string& member);

/// An assessor for the member's copies that takes the intent for each copy from `stored_intent`.
[[nodiscard]] removal::Assessor stored_assessor(View& view, const Cluster& member,
                                                const removal::Options& options);

/// The binding as it will be once `binding_targets` has been written to it.
[[nodiscard]] Binding with_binding_targets(const Binding& binding,
                                           const BindingTargets& binding_targets);

/// An eviction task that keeps a replacement's copy after the eviction has been cancelled.
[[nodiscard]] EvictionTask cancelled_task(const std::string& cluster, Time now);

/// Returns `restored_targets` with a `cancelled_task` for each replacement that it drops and whose
/// copy may not be deleted yet. The result is unknown only while a read is pending.
[[nodiscard]] Required<BindingTargets> keep_replacements(View& view, const BindingState& state,
                                                         BindingTargets restored_targets);

/// Adds `task` to a dependency's binding for each of `clusters` that is not already a target and
/// has no task.
[[nodiscard]] Plan keep_dependency(const Binding& dependency,
                                   const std::vector<std::string>& clusters, EvictionTask task);
/// The same, with one task for each cluster.
[[nodiscard]] Plan keep_dependency(const Binding& dependency,
                                   const std::vector<EvictionTask>& tasks);

/// Whether the binding's task for the cluster is left from a cancelled eviction, although a
/// workload that is settled there depends on the copy. The copy then stays as a dependency, and
/// needs no task.
[[nodiscard]] Required<bool> has_needless_task(View& view, const Binding& binding,
                                               const std::string& cluster);

}  // namespace core
