#pragma once

#include "core/engine/plan/plan.hpp"

namespace core {

/// Marks the bindings that a WorkloadRebalancer lists to be scheduled afresh.
[[nodiscard]] Controller rebalancer_controller();

}  // namespace core
