#pragma once

#include <string>
#include <vector>

#include "commands/util/command.hpp"

// The global flags, and the conversion of a flag's text to a typed value as Go's pflag does it.
namespace cli {

using commands::Command;
using commands::Flag;

/// Returns the command's own flags, followed by the global flags that it does not redeclare.
[[nodiscard]] std::vector<Flag> flags_of(const Command& command);

/// Whether the command uses the global `-o` flag, so that `-o json` asks for a JSON report. `get`
/// declares its own `-o`.
[[nodiscard]] bool has_json_report(const Command& command);

/// Converts a flag's value. `given` has the text of each occurrence, in order. A list or an array
/// collects all occurrences, and any other type takes the last. With none, the default is used.
[[nodiscard]] kubeio::Result<commands::Arguments::Value> read_value(
    const Flag& flag, const std::vector<std::string>& given);

}  // namespace cli
