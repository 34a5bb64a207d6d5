#pragma once

#include <string>
#include <vector>

#include "core/api/settings.hpp"
#include "core/engine/plan/plan.hpp"

namespace core {

/// On the control plane: Works from bindings and namespaces, their execution on push members, and
/// status gathered back.
[[nodiscard]] std::vector<Controller> execution_controllers(const Settings& settings);

/// In an agent: the execution of one pull member's Works, and their status.
[[nodiscard]] std::vector<Controller> agent_execution_controllers(const std::string& cluster,
                                                                  const Site& member,
                                                                  const Settings& settings);

}  // namespace core
