#pragma once

#include <string>
#include <vector>

#include "core/api/aliases.hpp"

// Finds the fields that Karmada implements and musterctl does not. policy_schema.cpp has the
// implementation.
namespace core {

/// Returns the paths of the unsupported fields that a propagation policy or a binding sets, such as
/// `spec.placement.workloadAffinity`.
[[nodiscard]] std::vector<std::string> unsupported_fields(const Object& policy);

}  // namespace core
