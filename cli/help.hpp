#pragma once

#include <string>
#include <vector>

#include "cli/flags.hpp"

// Builds the help text from the commands' declarations.
namespace cli {

/// Returns the flag as help lists it, such as "-n, --namespace NAME".
[[nodiscard]] std::string flag_usage(const Flag& flag);
/// Returns the flag's help text, followed by its default value.
[[nodiscard]] std::string flag_description(const Flag& flag);

[[nodiscard]] std::string command_help(const std::string& program, const Command& command);

/// Lists the commands of a group such as "token", or all commands if `group` is empty.
[[nodiscard]] std::string group_help(const std::string& program, const std::string& group,
                                     const std::vector<Command>& commands);

}  // namespace cli
