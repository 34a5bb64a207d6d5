#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/api/aliases.hpp"

// Reads and edits the flags in the `command` and `args` of an agent's container. A `flag` parameter
// includes the two leading dashes.
namespace core {

/// The flag's last value, which is how pflag reads a string flag.
[[nodiscard]] std::optional<std::string> agent_flag(const Json& container, const std::string& flag);
/// The comma-separated items of all the flag's values, which is how pflag reads a list flag.
[[nodiscard]] std::optional<std::vector<std::string>> agent_list_flag(const Json& container,
                                                                      const std::string& flag);
/// Replaces the flag's first occurrence with `--flag=value` and removes any others. Appends the
/// flag if it is missing.
void set_agent_flag(Json& container, const std::string& flag, const std::string& value);
void remove_agent_flag(Json& container, const std::string& flag);

}  // namespace core
