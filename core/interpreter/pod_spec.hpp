#pragma once

#include <string>
#include <vector>

#include "core/interpreter/interpreter.hpp"

namespace core {

/// Where a built-in kind keeps its pod spec, or null for one that has none.
[[nodiscard]] const char* pod_spec_path(const std::string& api_version, const std::string& kind);

/// A binding's `replicaRequirements` for one such pod, or a null if it asks for nothing.
[[nodiscard]] Json pod_requirements(const Json& pod_spec);

/// The ConfigMaps, Secrets, ServiceAccount and claims that it names, some perhaps more than once.
[[nodiscard]] std::vector<Dependency> pod_dependencies(const Json& pod_spec, const std::string& ns);

/// Requirements from a script or a custom resource, as Karmada stores them: known fields only, and
/// quantities in their canonical form.
[[nodiscard]] Result<Object> canonical_requirements(const Json& requirements);

}  // namespace core
