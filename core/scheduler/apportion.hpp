#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/api/binding.hpp"

namespace core {

/// Divides `count` in the proportion of the targets' replicas, with the scheduler's rounding. Each
/// target is in the result, even with nothing.
[[nodiscard]] std::vector<Target> apportion_like(std::vector<Target> targets, std::int64_t count,
                                                 const std::string& uid);

}  // namespace core
