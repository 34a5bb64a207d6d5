#pragma once

#include <string>
#include <vector>

#include "cli/output/streams.hpp"
#include "commands/util/command.hpp"

namespace cli {

struct Invocation {
  std::vector<std::string> words;  ///< The program, then its arguments.
  kubeio::StringMap environment;
  Streams streams;
};

/// Runs the command that the words name, prints its report and gives the exit code.
[[nodiscard]] int dispatch(const Invocation& invocation,
                           const std::vector<commands::Command>& commands);

}  // namespace cli
