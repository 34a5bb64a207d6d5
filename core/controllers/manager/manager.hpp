#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/api/settings.hpp"
#include "core/election/leader_election.hpp"
#include "core/engine/driver/driver.hpp"

// Starts the core on a driver that is connected to the control plane. It works whenever the loop
// runs. To stop it cleanly, run the election's `resign()` as a job.
namespace core {

/// Starts the controllers when the Leases are first ours, and lets them write only while they are.
std::shared_ptr<Election> start_elected(Driver& driver, kubeio::Loop& loop,
                                        std::vector<std::string> leases,
                                        const ElectionOptions& options,
                                        std::vector<Controller> controllers);

/// Everything that Karmada's controller-manager and scheduler do, under both of their Leases.
std::shared_ptr<Election> start_core(Driver& driver, kubeio::Loop& loop, const Settings& settings,
                                     const ElectionOptions& options);

}  // namespace core
