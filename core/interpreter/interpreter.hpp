#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/engine/cache/view.hpp"

// What depends on an object's kind, as placement needs it: built-in rules, and users' scripts.
// Each answer is unknown while the customizations are unread, where a script fails or has been
// removed, and, with the reason `k_unsupported`, for a kind whose rule Karmada has and we lack.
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
  std::string name;                ///< Empty where `selector` finds them instead.
  std::optional<Object> selector;  ///< A label selector.
  std::string source;              ///< The customization that named it. Empty for a built-in rule.
};

/// Orders dependencies by what they name, whatever their source.
[[nodiscard]] bool comes_before(const Dependency& a, const Dependency& b);

/// Absent for a kind that has no replicas. Unsupported while its `ReviseReplica` is removed, since
/// no Work could follow a new placement.
[[nodiscard]] Observed<Replicas> replicas_of(View& view, const Object& resource_template);
[[nodiscard]] Observed<std::vector<Dependency>> dependencies_of(View& view,
                                                                const Object& resource_template);

/// Whether Karmada would interpret the kind by means that we lack: a built-in rule for which no
/// customization stands in, or a webhook. Never absent.
[[nodiscard]] Observed<bool> lacks_rule(View& view, const std::string& api_version,
                                        const std::string& kind);

}  // namespace core
