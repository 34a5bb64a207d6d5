#pragma once

#include <string>
#include <vector>

#include "core/api/settings.hpp"
#include "core/engine/plan/plan.hpp"

// Lists the controllers of core/controllers: the name of each, the objects that it watches, and its
// reconcile function.
namespace core {

/// The controllers for each Cluster's execution namespace, finalizer, taints, status and deletion,
/// and the controller that approves agents' CSRs.
[[nodiscard]] std::vector<Controller> cluster_controllers(const Settings& settings);

/// The controllers that create bindings from policies and templates, and schedule those bindings.
[[nodiscard]] std::vector<Controller> scheduling_controllers(const Settings& settings);

/// The control plane's controllers that create Works, apply them to push members, and aggregate
/// their status.
[[nodiscard]] std::vector<Controller> work_controllers(const Settings& settings);

/// An agent's controller, which applies one pull member's Works and writes their status.
[[nodiscard]] std::vector<Controller> agent_work_controllers(const std::string& cluster,
                                                             const Endpoint& member,
                                                             const Settings& settings);

}  // namespace core
