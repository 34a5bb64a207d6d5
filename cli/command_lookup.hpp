#pragma once

#include <string>
#include <vector>

#include "cli/parser.hpp"

// Finds the command that a command line names, and suggests a spelling when there is none.
namespace cli {

/// What a command line asks for.
struct Request {
  const Command* command = nullptr;  ///< Null if the line names only a group, or no known command.
  Line line;
  bool help = false;

  /// Whether a boolean flag is true. This also works for a line that `parse` would reject.
  [[nodiscard]] bool is_on(const std::string& flag) const;
};

/// Finds the command in `words`. Flags may come before the command's name and between its words.
[[nodiscard]] Request read_request(const std::vector<std::string>& words,
                                   const std::vector<Command>& commands);

/// For a request without a command, returns the group whose help was asked for, such as "token". An
/// empty name means the top-level help. If no help was asked for, returns the usage error.
[[nodiscard]] kubeio::Result<std::string> group_asked_for(const Request& request,
                                                          const std::vector<Command>& commands);

/// What the user would type to run this program again: `kubectl muster` for the plugin.
[[nodiscard]] std::string program_name(const std::string& path);

/// Suggests `COMMAND --help` for a command or a group, or the top-level `--help` for an empty name.
[[nodiscard]] kubeio::Hint help_hint(const std::string& command);

}  // namespace cli
