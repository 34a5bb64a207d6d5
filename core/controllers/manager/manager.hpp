#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/api/settings.hpp"
#include "core/election/leader_election.hpp"
#include "core/engine/driver/driver.hpp"

// Starts the controllers, with leader election, on a driver that is connected to the control plane.
// The counterparts are karmada-controller-manager and karmada-scheduler.
//
// The controllers run whenever the event loop does. To stop them cleanly, run the election's
// `step_down()` as a job.
namespace core {

/// Starts the controllers when this process first holds all of `leases`, and lets them write only
/// while it still does.
std::shared_ptr<LeaderElector> start_with_leader_election(Driver& driver, kubeio::Loop& loop,
                                                          std::vector<std::string> leases,
                                                          const ElectionOptions& options,
                                                          std::vector<Controller> controllers);

/// Starts the controllers that replace karmada-controller-manager and karmada-scheduler, under the
/// Leases of both.
std::shared_ptr<LeaderElector> start_controller_manager(Driver& driver, kubeio::Loop& loop,
                                                        const Settings& settings,
                                                        const ElectionOptions& options);

}  // namespace core
