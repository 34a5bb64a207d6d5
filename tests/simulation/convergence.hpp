#pragma once

#include <optional>
#include <vector>

#include "tests/simulation/history.hpp"
#include "tests/simulation/violation.hpp"

namespace simulation {

/// For a world at rest after its faults: all that is wanted is there and current, and nothing else
/// is. The applications are as their users last left them.
[[nodiscard]] std::optional<Violation> check_convergence(World& world, const History& history,
                                                         const std::vector<App>& apps);

}  // namespace simulation
