#pragma once

#include <string>
#include <vector>

#include "core/api/binding.hpp"

// Validates the spec of a propagation policy or a binding against the schema of Karmada's CRDs, and
// finds the fields that Karmada implements and musterctl does not.
namespace core {

/// Returns a message for each value in the spec that Karmada's CRD would reject. musterctl's own
/// CRDs accept any spec, and a malformed list of clusters would be read as empty, which selects
/// every cluster.
[[nodiscard]] std::vector<std::string> malformed_fields(const Object& policy);

/// Returns the paths of the unsupported fields that a propagation policy or a binding sets, such as
/// `spec.placement.workloadAffinity`.
[[nodiscard]] std::vector<std::string> unsupported_fields(const Object& policy);
/// Names those fields in a clause for a message. It is empty if there are none.
[[nodiscard]] std::string why_unsupported(const Object& policy);
/// Why musterctl cannot tell where the binding belongs: it sets an unsupported field, or another
/// scheduler places it. Otherwise the result is empty.
[[nodiscard]] std::string why_placement_is_unknown(const Binding& binding);

}  // namespace core
