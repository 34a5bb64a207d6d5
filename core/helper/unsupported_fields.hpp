#pragma once

#include <string>
#include <vector>

#include "core/api/binding.hpp"

// Finds the fields that Karmada implements and musterctl does not. policy_schema.cpp has the
// implementation.
namespace core {

/// Returns the paths of the unsupported fields that a propagation policy or a binding sets, such as
/// `spec.placement.workloadAffinity`.
[[nodiscard]] std::vector<std::string> unsupported_fields(const Object& policy);
/// Names those fields in a clause for a message. It is empty if there are none.
[[nodiscard]] std::string why_unsupported(const Object& policy);
/// Why musterctl cannot tell where the binding belongs: it sets an unsupported field, or another
/// scheduler places it. Otherwise the result is empty.
[[nodiscard]] std::string why_placement_is_unknown(const Binding& binding);

}  // namespace core
