#pragma once

#include <string>
#include <vector>

#include "cli/output/streams.hpp"
#include "commands/util/command.hpp"

// The entry point of the CLI: takes a command line, runs the command and returns the exit code.
namespace cli {

struct Invocation {
  std::vector<std::string> words;  ///< The program's path, followed by its arguments.
  kubeio::StringMap environment;
  Streams streams;
};

/// Runs the command that the invocation names, prints its report and returns the exit code.
[[nodiscard]] int dispatch(const Invocation& invocation,
                           const std::vector<commands::Command>& commands);

}  // namespace cli
