#pragma once

#include <string>
#include <vector>

#include "core/api/binding.hpp"
#include "core/controllers/placement/binding_targets.hpp"
#include "core/engine/cache/view.hpp"
#include "core/engine/plan/plan.hpp"

// Implements `propagateDeps`, as Karmada's dependencies distributor does. A "parent" is the binding
// of a workload (Karmada's independent binding). A "dependency" is the binding of an object that
// the workload needs, such as a ConfigMap (Karmada's attached binding).
//
// A parent lists what it needs in an annotation. Each dependency finds the parents that list it and
// updates itself, so a dependency with many parents still has only one writer.
namespace core {

/// Whether the parent has the annotation that lists its dependencies.
[[nodiscard]] inline bool has_dependency_list(const Binding& parent) {
  return !parent.object.annotation(k_dependencies_annotation).empty();
}

/// The parent's dependencies: the bindings that name it in `spec.requiredBy`. The result is never
/// absent.
[[nodiscard]] Observed<Objects> dependency_bindings_of(View& view, const Object& parent);

/// The templates that are propagated with the parent, also those that have no binding yet. A parent
/// lists its dependencies only once it is scheduled, so until then the interpreter is asked.
[[nodiscard]] Required<Objects> dependency_templates_of(View& view, const Binding& parent);

/// Reconciles a binding as a parent: keeps the annotation that lists its dependencies up to date,
/// and creates the bindings that those lack.
[[nodiscard]] Plan reconcile_as_parent(View& view, const Binding& parent);
/// Adds the task that keeps a dependency on the cluster of an evicted parent, unless the cluster is
/// a target or has a task.
void add_parent_evicted_task(BindingTargets& binding_targets, const std::string& cluster, Time now);
/// Gives the dependency an eviction task for each cluster from which a parent is being evicted, and
/// removes the tasks that are no longer needed. Such a task keeps the dependency's old copy even
/// under Karmada's own controllers, and keeps a volume after the parent has left the cluster.
[[nodiscard]] Plan mirror_evictions(View& view, const Binding& binding,
                                    const std::vector<Binding>& parents,
                                    BindingTargets& binding_targets);
/// Reconciles a binding as a dependency: propagates it to every cluster of its parents, and keeps
/// it on every cluster where a parent still has an old copy.
[[nodiscard]] Plan reconcile_as_dependency(View& view, const Binding& binding,
                                           const Guards& guards);

/// The clusters from which the parent is being evicted and where one of its dependencies, such as a
/// PersistentVolumeClaim, must stay but has no eviction task yet to keep it there. Ending the
/// parent's eviction would delete that dependency.
[[nodiscard]] Required<std::vector<std::string>> unprotected_dependency_clusters(
    View& view, const Binding& parent);

}  // namespace core
