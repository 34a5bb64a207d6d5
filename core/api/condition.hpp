#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/api/aliases.hpp"

// Reads and writes `status.conditions`, like apimachinery's FindStatusCondition and
// SetStatusCondition.
namespace core {

struct Condition {
  std::string type;
  std::string status;  ///< `True`, `False` or `Unknown`.
  std::string reason;
  std::string message;
  Time since;                              ///< `lastTransitionTime`.
  std::optional<std::int64_t> generation;  ///< `observedGeneration`. Only `set_condition` uses it.
};

[[nodiscard]] std::optional<Condition> find_condition(const Object& object, std::string_view type);
[[nodiscard]] bool is_condition_true(const Object& object, std::string_view type);

/// The entry of `status.conditions` that has this type, or a JSON null.
[[nodiscard]] const Json& condition_in(const Json& status, std::string_view type);

/// Adds or updates the condition in `status.conditions`. `lastTransitionTime` changes only when the
/// condition's status changes.
void set_condition(Json& status, const Condition& condition);
void remove_condition(Json& status, std::string_view type);

}  // namespace core
