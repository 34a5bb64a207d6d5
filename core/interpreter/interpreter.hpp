#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/engine/cache/view.hpp"

// The resource interpreter, as placement needs it: a template's replicas and dependencies, from the
// built-in interpreters or from users' Lua scripts. Karmada's counterpart is
// pkg/resourceinterpreter.
//
// A result is unknown until the ResourceInterpreterCustomizations have been read, and when a script
// fails or has been removed. It is unknown with the reason `k_unsupported` for a kind that Karmada
// can interpret and musterctl cannot.
namespace core {

inline constexpr const char* k_unsupported = "Unsupported";

struct Replicas {
  std::int64_t count = 0;
  std::optional<Object> requirements;  ///< A binding's `spec.replicaRequirements`.
};

struct Dependency {
  std::string api_version;
  std::string kind;
  std::string ns;
  std::string name;                ///< Empty if the objects are found by `selector` instead.
  std::optional<Object> selector;  ///< A label selector.
  /// The customization whose script returned it. Empty for a built-in interpreter.
  std::string source;
};

/// Orders dependencies by the objects that they refer to, ignoring `source`.
[[nodiscard]] bool comes_before(const Dependency& a, const Dependency& b);

/// The result is absent for a kind that has no replicas. It is unknown with the reason
/// `k_unsupported` while the kind's ReviseReplica script is removed, because the Works could not be
/// updated for a new placement.
[[nodiscard]] Observed<Replicas> replicas_of(View& view, const Object& resource_template);
[[nodiscard]] Observed<std::vector<Dependency>> dependencies_of(View& view,
                                                                const Object& resource_template);

/// Whether Karmada would interpret the kind in a way that musterctl does not support: with a
/// webhook, or with a built-in third-party interpreter that no customization replaces.
[[nodiscard]] Required<bool> lacks_interpreter(View& view, const std::string& api_version,
                                               const std::string& kind);

}  // namespace core
