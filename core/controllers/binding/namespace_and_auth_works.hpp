#pragma once

#include "core/engine/cache/view.hpp"
#include "core/engine/plan/plan.hpp"

// The Works that no binding asks for. Each has an owner, and goes with it through the garbage
// collector.
namespace core {

/// Whether every cluster gets this namespace.
[[nodiscard]] bool is_auto_propagated(const Object& ns);
[[nodiscard]] Plan decide_namespace_works(View& view, const ObjectRef& ns);

/// Lets a member's impersonator account act as whoever may use the cluster's proxy.
[[nodiscard]] Plan decide_impersonator_works(View& view, const ObjectRef& cluster);

}  // namespace core
