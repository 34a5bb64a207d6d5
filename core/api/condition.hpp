#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/api/aliases.hpp"

namespace core {

struct Condition {
  std::string type;
  std::string status;  ///< `True`, `False` or `Unknown`.
  std::string reason;
  std::string message;
  Time since;
  std::optional<std::int64_t>
      generation;  ///< Of the object, if the condition says which it is about.
};

[[nodiscard]] std::optional<Condition> find_condition(const Object& object, std::string_view type);

/// The condition's entry in a `status`, or a null.
[[nodiscard]] const Json& condition_in(const Json& status, std::string_view type);

/// Puts the condition into `status.conditions`. Its time is kept unless its status changes.
void set_condition(Json& status, const Condition& condition);

}  // namespace core
