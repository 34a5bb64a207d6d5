#pragma once

#include <vector>

#include "core/api/settings.hpp"
#include "core/engine/plan/plan.hpp"

// Lists the controllers of core/controllers/cluster that run on the control plane.
namespace core {

/// The controllers for each Cluster's execution namespace, finalizer, taints, status and deletion,
/// and the controller that approves agents' CSRs.
[[nodiscard]] std::vector<Controller> cluster_controllers(const Settings& settings);

}  // namespace core
