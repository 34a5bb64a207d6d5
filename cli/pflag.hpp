#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/flags.hpp"

// Splits a command line by the syntax of Go's pflag, which kubectl and karmadactl use. CLI11's
// syntax is different.
namespace cli {

/// A command line in canonical form: each flag has its long name and an explicit value.
struct Line {
  struct Setting {
    std::string name;                  ///< The flag's long name.
    std::optional<std::string> value;  ///< Unset if the line ended before the flag's value.
  };

  std::vector<Setting> settings;
  std::vector<std::string> positional;
  /// The undeclared flags, without their values, which may be secrets.
  std::vector<std::string> unknown;

  /// Returns the last value of the flag, or an empty string if the flag was not given.
  [[nodiscard]] std::string last(std::string_view name) const;
};

/// Never fails, so that the command and the output format are known even for an invalid line.
[[nodiscard]] Line normalise(const std::vector<std::string>& words, const std::vector<Flag>& flags);

}  // namespace cli
