#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "commands/util/command.hpp"

// The flags that a command accepts: its own, and the global flags.
namespace cli {

using commands::Command;
using commands::Flag;
using Words = std::vector<std::string>;

/// Returns the command's own flags, followed by the global flags that it does not redeclare.
[[nodiscard]] std::vector<Flag> flags_of(const Command& command);

/// Returns the first flag with that long name, or null.
[[nodiscard]] const Flag* find_flag(const std::vector<Flag>& flags, std::string_view name);

/// Whether `-o json` asks for a JSON report. For `get` it asks for the objects instead.
[[nodiscard]] bool has_json_report(const Command& command);

}  // namespace cli
