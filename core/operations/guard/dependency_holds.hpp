#pragma once

#include "core/controllers/placement/binding_targets.hpp"
#include "core/engine/cache/view.hpp"
#include "core/operations/guard/mode.hpp"

// Karmada deletes a dependency from a cluster as soon as its parent's eviction starts. `guard`
// gives the dependency an eviction task of its own, from the moment the parent is at risk. An entry
// in `spec.requiredBy` would not do here: the dependencies distributor fails on a dependency with
// an entry that names no binding.
namespace core {

/// Edits `next` so that the binding is held on each cluster that a parent is leaving or may have to
/// leave, and ends those holds as musterctl's controllers would. The plan has only Events and
/// waits.
[[nodiscard]] Plan hold_as_dependency(View& view, const Binding& binding, GuardMode mode,
                                      BindingTargets& next);

/// Whether a binding that requires this one has an eviction task, or has other targets than this
/// binding's `spec.requiredBy` says.
[[nodiscard]] bool has_evicted_parent(View& view, const Binding& binding);

}  // namespace core
