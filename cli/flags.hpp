#pragma once

#include <string>
#include <vector>

#include "commands/util/command.hpp"

namespace cli {

using commands::Command;
using commands::Flag;

/// The command's own flags, then the global ones that it does not declare itself.
[[nodiscard]] std::vector<Flag> flags_of(const Command& command);

/// Whether `-o` is the global flag, so that `-o json` asks for a report.
[[nodiscard]] bool has_json_report(const Command& command);

/// A flag's value from each time that it was given, in order, or its default if it never was.
[[nodiscard]] kubeio::Result<commands::Arguments::Value> read_value(
    const Flag& flag, const std::vector<std::string>& given);

}  // namespace cli
