#pragma once

#include "core/engine/plan/plan.hpp"

// The controller for WorkloadRebalancers. The counterpart is Karmada's workload rebalancer
// controller (pkg/controllers/workloadrebalancer).
namespace core {

/// Sets `spec.rescheduleTriggeredAt` on the binding of each workload that a WorkloadRebalancer
/// lists, so that the workload is scheduled again from scratch.
[[nodiscard]] Controller rebalancer_controller();

}  // namespace core
