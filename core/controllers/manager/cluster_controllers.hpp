#pragma once

#include <vector>

#include "core/api/settings.hpp"
#include "core/engine/plan/plan.hpp"

namespace core {

/// On the control plane: each Cluster's namespace, finalizer, taints, status and removal, and the
/// approval of agents' certificate requests.
[[nodiscard]] std::vector<Controller> lifecycle_controllers(const Settings& settings);

}  // namespace core
