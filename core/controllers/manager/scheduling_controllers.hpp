#pragma once

#include <vector>

#include "core/api/settings.hpp"
#include "core/engine/plan/plan.hpp"

// Lists the controllers of core/controllers/detector and core/controllers/placement.
namespace core {

/// The controllers that create bindings from policies and templates, and schedule those bindings.
[[nodiscard]] std::vector<Controller> scheduling_controllers(const Settings& settings);

}  // namespace core
