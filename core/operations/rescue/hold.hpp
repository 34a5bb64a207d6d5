#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/removal/assessor.hpp"
#include "core/scheduler/scheduler.hpp"

// Eviction tasks with which `rescue` keeps a copy that it cannot, or should not, put back. Karmada
// never ends a task that suppresses the deletion, so a later `rescue` does.
namespace core {

/// Gives the binding a task that keeps its copy on the member, unless it has one. `before` is left
/// out for a dependency.
[[nodiscard]] Plan hold_copy(View& view, const Binding& binding, EvictionTask task,
                             const std::optional<std::vector<Target>>& before,
                             const std::string& why);

/// Whether `hold_copy` wrote the task.
[[nodiscard]] bool is_rescue_hold(const EvictionTask& task);

/// Ends the binding's task for the cluster, if the verdict allows that.
[[nodiscard]] Plan release_copy(View& view, const Binding& binding, const std::string& cluster,
                                const removal::Verdict& verdict);

/// Before a parent leaves these clusters: keeps its dependencies there, which Karmada would take
/// away at once.
[[nodiscard]] Plan keep_dependencies(View& view, const Binding& parent,
                                     const std::vector<std::string>& clusters);

/// An abandoned drain of the member may have left tasks on other clusters, which no controller
/// ends. They become holds, which the core ends, or a `rescue` of that cluster.
[[nodiscard]] Plan hand_over_displaced(View& view, const Cluster& member);

/// Removes the replacements of what has been put back on the member, and notes those that stay.
[[nodiscard]] Plan remove_replacements(View& view, const Fleet& fleet, const std::string& member);

/// Removes the binding's task for the cluster if `has_needless_task`.
[[nodiscard]] Plan drop_needless_task(View& view, const Binding& binding,
                                      const std::string& cluster);

}  // namespace core
