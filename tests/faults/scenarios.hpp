#pragma once

#include <vector>

#include "tests/faults/matrix.hpp"

namespace faults {

/// Every writing command, in each of its main ways.
[[nodiscard]] std::vector<Scenario> all_scenarios();

}  // namespace faults
