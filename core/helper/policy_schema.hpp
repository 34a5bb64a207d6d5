#pragma once

#include <string>
#include <vector>

#include "core/api/aliases.hpp"

// Validates the spec of a propagation policy or a binding against the schema of Karmada's CRDs.
namespace core {

/// Returns a message for each value in the spec that Karmada's CRD would reject. musterctl's own
/// CRDs accept any spec, and a malformed list of clusters would be read as empty, which selects
/// every cluster.
[[nodiscard]] std::vector<std::string> malformed_fields(const Object& policy);

}  // namespace core
