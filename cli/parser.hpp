#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cli/flags.hpp"

// Parses a command line with CLI11, from a command's declaration. Reading a line and checking it
// are separate steps, because help, completion and `-o json` must also work for an invalid line.
namespace cli {

/// A command line that has been read, and not yet checked.
struct Line {
  std::map<std::string, Words> given;  ///< The values of each flag that was given, by long name.
  std::string lacks_value;             ///< The flag that ends the line without its value, if any.
  Words unknown;                       ///< The undeclared flags, without their values.
  Words positional;                    ///< Without `help` and the command's name.
  bool starts_with_help = false;

  /// Returns the value of the flag's last occurrence, or an empty string if there is none.
  [[nodiscard]] std::string last(const std::string& flag) const;
};

/// Reads `words` as a use of the command `name`, such as "token create", which accepts `flags`.
/// Returns nullopt if the words do not name that command. An empty name matches any words.
[[nodiscard]] std::optional<Line> read_line(const Words& words, const std::string& name,
                                            const std::vector<Flag>& flags);

/// Converts a flag's value. `given` has the text of each occurrence, in order. A list or an array
/// collects all occurrences, and any other type takes the last. With none, the default is used.
[[nodiscard]] kubeio::Result<commands::Arguments::Value> read_value(const Flag& flag, Words given);

/// Checks `line` against the command's declaration, and converts it to typed arguments.
[[nodiscard]] kubeio::Result<commands::Arguments> parse(const Command& command, const Line& line);

}  // namespace cli
