#pragma once

#include <vector>

#include "core/api/settings.hpp"
#include "core/engine/plan/plan.hpp"

namespace core {

/// From policies and templates to bindings, and from bindings to the clusters that they run on.
[[nodiscard]] std::vector<Controller> placement_controllers(const Settings& settings);

}  // namespace core
