#pragma once

#include "tests/faults/matrix.hpp"

// The fault matrix's scenarios of `upgrade`.
namespace faults {

[[nodiscard]] TestedCommand upgrade(Fleet& fleet);
/// The new agent never starts.
[[nodiscard]] TestedCommand upgrade_rolling_back(Fleet& fleet);

}  // namespace faults
