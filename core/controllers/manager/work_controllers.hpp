#pragma once

#include <string>
#include <vector>

#include "core/api/settings.hpp"
#include "core/engine/plan/plan.hpp"

// Lists the controllers of core/controllers/binding and core/controllers/execution.
namespace core {

/// The control plane's controllers that create Works, apply them to push members, and aggregate
/// their status.
[[nodiscard]] std::vector<Controller> work_controllers(const Settings& settings);

/// An agent's controller, which applies one pull member's Works and writes their status.
[[nodiscard]] std::vector<Controller> agent_work_controllers(const std::string& cluster,
                                                             const Endpoint& member,
                                                             const Settings& settings);

}  // namespace core
