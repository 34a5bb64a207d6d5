#pragma once

#include <string>

#include "core/controllers/placement/failover.hpp"
#include "core/removal/assessor.hpp"

// A binding's eviction tasks as questions for the removal rule.
namespace core {

/// The targets that the binding had. Where the core has not recorded them, only their names are
/// known, and of a divided workload every target counts as new, since any may have been given more.
[[nodiscard]] std::vector<Target> targets_before(const Binding& binding, const Eviction& eviction);

/// Which of the binding's targets have taken over, given the targets before the eviction.
[[nodiscard]] removal::Move move_since(const Binding& binding, const std::vector<Target>& before,
                                       const EvictionTask& task);

/// What the binding, as it is stored, says about its copy on the member.
[[nodiscard]] removal::Intent stored_intent(const Binding& binding, const std::string& member);

/// Judges the member's copies by their stored bindings.
[[nodiscard]] removal::Assessor stored_assessor(View& view, const Cluster& member,
                                                const removal::Options& options);

/// The binding as it will be with that layout.
[[nodiscard]] Binding with_layout(const Binding& binding, const Layout& layout);

/// A task that keeps a replacement's copy after the eviction has been cancelled.
[[nodiscard]] EvictionTask cancelled_task(const std::string& cluster, Time now);

/// Adds such a task to `restored` for each replacement that it drops and that may not go yet.
/// Unknown only while a read is unanswered, and never absent.
[[nodiscard]] Observed<Layout> keep_replacements(View& view, const Situation& situation,
                                                 Layout restored);

/// Gives a dependency this task for each of the clusters where nothing else keeps its copy.
[[nodiscard]] Plan keep_dependency(const Binding& dependency,
                                   const std::vector<std::string>& clusters, EvictionTask task);

/// Whether the binding's task for the cluster is left from a cancelled eviction, although a
/// workload that is settled there depends on the copy. The copy then stays as a dependency, and
/// needs no task. Never absent.
[[nodiscard]] Observed<bool> has_needless_task(View& view, const Binding& binding,
                                               const std::string& cluster);

}  // namespace core
