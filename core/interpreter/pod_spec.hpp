#pragma once

#include <string>
#include <vector>

#include "core/interpreter/interpreter.hpp"

// Reads replica requirements and dependencies from a Pod spec, for the built-in interpreters and
// for the `kube` module of Lua scripts.
namespace core {

/// The path of the Pod spec in a built-in kind, or null for a kind that has none. It comes
/// from the table in native.cpp.
[[nodiscard]] const char* pod_spec_path(const std::string& api_version, const std::string& kind);

/// A binding's `replicaRequirements` for one Pod with this spec, or JSON null if it has none.
[[nodiscard]] Json pod_requirements(const Json& pod_spec);

/// The ConfigMaps, Secrets, ServiceAccount and claims that the Pod spec names. The list may have
/// duplicates.
[[nodiscard]] std::vector<Dependency> pod_dependencies(const Json& pod_spec, const std::string& ns);

/// Normalises replica requirements from a script or a custom resource to the form that Karmada
/// stores: only known fields, and canonical quantities.
[[nodiscard]] Result<Object> canonical_requirements(const Json& requirements);

}  // namespace core
