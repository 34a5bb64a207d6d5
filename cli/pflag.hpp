#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <tl/expected.hpp>

#include "cli/flags.hpp"

// Adapts CLI11 to the rules of Go's pflag, which kubectl and karmadactl use. Left alone, CLI11
// takes the word after `--flag=` for its value, reads `-o=json` as "=json" and `-5` as an argument,
// does not know `--log_dir` as `--log-dir`, accepts "yes" as a boolean, and ignores quotes in a
// list.
namespace cli {

/// A command line in CLI11's syntax.
struct Respelled {
  /// Each flag is its long name and then its value, which only the last word can lack. An
  /// argument is escaped if CLI11 would give it a meaning.
  Words words;
  /// The undeclared flags, without their values, which may be secrets.
  Words unknown;
};

[[nodiscard]] Respelled respell(const Words& words, const std::vector<Flag>& flags);

/// Returns an argument from `Respelled::words` as the user typed it.
[[nodiscard]] std::string unescape_argument(const std::string& word);

/// Checks one value of a flag as pflag does, and returns it, or its items if the flag is a list.
/// The error is what the type takes, such as "a whole number".
[[nodiscard]] tl::expected<Words, std::string_view> checked_items(Flag::Type type,
                                                                  const std::string& text);

}  // namespace cli
