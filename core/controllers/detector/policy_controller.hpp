#pragma once

#include "core/engine/cache/view.hpp"
#include "core/engine/plan/plan.hpp"

namespace core {

/// Admits a propagation policy, starts the controllers of the kinds that it selects, and lets it go
/// once its claims have gone.
[[nodiscard]] Plan decide_policy(View& view, const ObjectRef& ref);

}  // namespace core
