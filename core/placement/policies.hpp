#pragma once

#include "core/runtime/plan.hpp"
#include "core/runtime/view.hpp"

namespace core {

/// Admits a propagation policy, starts the controllers of the kinds that it selects, and lets it go
/// once its claims have gone.
[[nodiscard]] Plan decide_policy(View& view, const ObjectRef& ref);

}  // namespace core
