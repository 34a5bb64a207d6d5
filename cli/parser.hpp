#pragma once

#include "cli/pflag.hpp"

namespace cli {

/// Checks a line, without the command's name, against the command's declaration.
[[nodiscard]] kubeio::Result<commands::Arguments> parse(const Command& command, const Line& line);

}  // namespace cli
