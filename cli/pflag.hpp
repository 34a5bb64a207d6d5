#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/flags.hpp"

// The syntax of Go's pflag, which kubectl and karmadactl use and from which CLI11's differs.
namespace cli {

/// A command line with one spelling for everything.
struct Line {
  struct Setting {
    std::string name;                  ///< The flag's long name.
    std::optional<std::string> value;  ///< Nothing, if the line ended where a value was due.
  };

  std::vector<Setting> settings;
  std::vector<std::string> positional;
  std::vector<std::string> unknown;  ///< Flags as typed, without their values, which may be secret.

  /// The value that a flag was last given. Empty if it never was.
  [[nodiscard]] std::string last(std::string_view name) const;
};

/// Never fails, so that even a line with mistakes tells its command and its output format.
[[nodiscard]] Line normalise(const std::vector<std::string>& words, const std::vector<Flag>& flags);

}  // namespace cli
