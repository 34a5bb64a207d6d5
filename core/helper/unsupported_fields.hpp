#pragma once

#include <string>
#include <vector>

#include "core/api/aliases.hpp"

namespace core {

/// The paths of the fields in a propagation policy, or in a binding, that Karmada acts on and the
/// core does not: `spec.placement.workloadAffinity`.
[[nodiscard]] std::vector<std::string> unsupported_fields(const Object& policy);

}  // namespace core
