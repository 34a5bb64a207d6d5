#pragma once

#include <string>
#include <vector>

#include "core/api/aliases.hpp"

namespace core {

/// The values in a policy's spec that Karmada's own CRD would refuse. A bare control plane stores
/// anything, and a list of clusters that reads as empty would mean all of them.
[[nodiscard]] std::vector<std::string> malformed_fields(const Object& policy);

}  // namespace core
