#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/api/binding.hpp"

// The scheduler's proportional division, for callers that divide something other than replicas,
// such as a Job's completions.
namespace core {

/// Divides `count` in proportion to the targets' replicas, with the scheduler's rounding. Every
/// target is in the result, even if its share is zero.
[[nodiscard]] std::vector<TargetCluster> divide_proportionally(std::vector<TargetCluster> targets,
                                                               std::int64_t count,
                                                               const std::string& uid);

}  // namespace core
