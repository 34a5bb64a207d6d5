#pragma once

#include <vector>

#include "tests/faults/matrix.hpp"

// The scenarios of the fault matrix.
namespace faults {

/// A scenario for each main use of each command that writes.
[[nodiscard]] std::vector<Scenario> all_scenarios();

}  // namespace faults
