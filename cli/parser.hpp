#pragma once

#include "cli/pflag.hpp"

// Validates a command line, and converts it to a command's typed arguments.
namespace cli {

/// Checks `line`, which no longer has the command's name, against the command's declaration.
[[nodiscard]] kubeio::Result<commands::Arguments> parse(const Command& command, const Line& line);

}  // namespace cli
