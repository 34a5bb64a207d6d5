#pragma once

#include <string>
#include <vector>

#include "core/api/binding.hpp"
#include "core/engine/cache/view.hpp"
#include "core/engine/plan/plan.hpp"

// `propagateDeps`. A parent lists what it needs in an annotation, and each binding finds the
// parents that list it, so that a binding with many parents still has one writer.
namespace core {

/// The bindings that name this one in their `requiredBy`. Never absent.
[[nodiscard]] Observed<Objects> dependents_of(View& view, const Object& parent);

/// As a parent: keeps that list, and makes the bindings that are missing.
[[nodiscard]] Plan require_dependencies(View& view, const Binding& parent);
/// As a dependency: goes wherever its parents are, and stays wherever their old copies do.
[[nodiscard]] Plan follow_parents(View& view, const Binding& binding, const Guards& guards);

/// The clusters that the parent is leaving where a volume of its own would go with it.
[[nodiscard]] Observed<std::vector<std::string>> exposed_volumes(View& view, const Binding& parent);

}  // namespace core
