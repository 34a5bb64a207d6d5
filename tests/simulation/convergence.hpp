#pragma once

#include <optional>
#include <vector>

#include "tests/simulation/history.hpp"
#include "tests/simulation/violation.hpp"

// The check of a simulation's final state.
namespace simulation {

/// Checks that every wanted object exists and is up to date, and that no other is left. Call it
/// once the faults and the writes have stopped. `apps` must include the users' latest changes.
[[nodiscard]] std::optional<Violation> check_convergence(World& world, const History& history,
                                                         const std::vector<App>& apps);

}  // namespace simulation
