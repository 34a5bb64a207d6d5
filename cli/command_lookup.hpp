#pragma once

#include <string>
#include <vector>

#include "cli/pflag.hpp"

namespace cli {

/// What a command line asks for.
struct Request {
  const Command* command = nullptr;  ///< None, if the line names a group or nothing known.
  Line line;                         ///< Without `help` and the command's name.
  bool help = false;

  /// Whether a boolean flag is on. It can be asked of a line that does not parse.
  [[nodiscard]] bool is_on(const std::string& flag) const;
};

/// Flags may stand before the command's name and between its words.
[[nodiscard]] Request read_request(const std::vector<std::string>& words,
                                   const std::vector<Command>& commands);

/// For a request with no command: the group whose help it asks for, empty for the whole program's,
/// or else what is wrong with it.
[[nodiscard]] kubeio::Result<std::string> group_asked_for(const Request& request,
                                                          const std::vector<Command>& commands);

/// What the user would type to run this program again: `kubectl muster` for the plugin.
[[nodiscard]] std::string program_name(const std::string& path);

/// The `--help` of a command or a group, or with an empty name of the program.
[[nodiscard]] kubeio::Hint help_hint(const std::string& command);

}  // namespace cli
