#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/removal/assessor.hpp"
#include "core/scheduler/scheduler.hpp"

// Holds: the eviction tasks with which `rescue` keeps a copy on a member that it cannot, or should
// not, put back in the binding's targets. A hold has `suppressDeletion: true`. Karmada never ends
// such a task, so a later `rescue` or musterctl's controllers do.
namespace core {

/// Writes `task` to the binding as a hold, unless the binding already has a task that keeps the
/// copy. `before` is the binding's targets before the eviction, and is `nullopt` for a dependency.
[[nodiscard]] Plan hold_copy(View& view, const Binding& binding, EvictionTask task,
                             const std::optional<std::vector<TargetCluster>>& before,
                             const std::string& why);

/// Whether `hold_copy` or `guard` wrote the task.
[[nodiscard]] bool is_rescue_hold(const EvictionTask& task);
/// Whether the task is a hold, or a task of an abandoned drain of the member.
[[nodiscard]] bool is_for_rescue_to_end(const EvictionTask& task, const Cluster& member);

/// Ends the binding's eviction task for the cluster, so that the copy there is deleted. Does
/// nothing unless the verdict allows the deletion.
[[nodiscard]] Plan release_copy(View& view, const Binding& binding, const std::string& cluster,
                                const removal::Verdict& verdict);

/// Gives the parent's dependencies a copy of `task` for each of `clusters`. Call it before the
/// parent leaves those clusters, since Karmada would delete the dependencies at once.
[[nodiscard]] Plan keep_dependencies(View& view, const Binding& parent,
                                     const std::vector<std::string>& clusters,
                                     const EvictionTask& task);

/// An abandoned drain of the member may have left eviction tasks for other clusters, which no
/// controller would ever end. This function turns them into holds, which musterctl's controllers or
/// a `rescue` of that other cluster can end.
[[nodiscard]] Plan convert_displaced_to_holds(View& view, const Cluster& member);

/// Deletes the replacements of the objects that have been put back on the member, and adds a note
/// for each replacement that has to stay.
[[nodiscard]] Plan remove_replacements(View& view, const Fleet& fleet, const std::string& member);

/// Removes the binding's task for the cluster if `has_needless_task`.
[[nodiscard]] Plan drop_needless_task(View& view, const Binding& binding,
                                      const std::string& cluster);

}  // namespace core
