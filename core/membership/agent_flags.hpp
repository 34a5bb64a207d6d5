#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/api/aliases.hpp"

// The flags in the `command` and `args` of an agent's container. A `flag` has its two dashes.
namespace core {

/// The flag's last value, as pflag reads a string.
[[nodiscard]] std::optional<std::string> agent_flag(const Json& container, const std::string& flag);
/// The items of all the flag's values, as pflag reads a list.
[[nodiscard]] std::optional<std::vector<std::string>> agent_list_flag(const Json& container,
                                                                      const std::string& flag);
/// Puts `--flag=value` where the flag first is, or else at the end, and drops its repeats.
void set_agent_flag(Json& container, const std::string& flag, const std::string& value);

}  // namespace core
