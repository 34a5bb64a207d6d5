#include "cli/parser.hpp"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <fmt/core.h>

#include "cli/suggest.hpp"
#include "kubeio/base/text.hpp"

namespace cli {
namespace {

using kubeio::Error;
using kubeio::ErrorKind;
using kubeio::fail;

Error unknown_flag(const std::string& typed, const std::vector<Flag>& flags) {
  std::vector<std::string> names;
  for (const auto& flag : flags) {
    if (!flag.hidden) {
      names.push_back(flag.name);
    }
  }
  const auto close = closest(typed.substr(typed.starts_with("--") ? 2 : 1), names);
  return {.kind = ErrorKind::usage,
          .cause = "unknown flag " + typed,
          .next = close.empty() || typed.size() == 2
                      ? ""
                      : "did you mean --" + kubeio::join(close, " or --") + "?"};
}

/// The error does not quote the arguments, because an extra one is often a secret without its flag.
Error wrong_count(const Command& command, const Line& line) {
  const std::size_t count = line.positional.size();
  if (count < command.min_arguments) {
    return {.kind = ErrorKind::usage,
            .cause = fmt::format("{} needs {}", command.name, command.arguments)};
  }
  const bool stray_boolean =
      kubeio::contains(line.positional, "true") || kubeio::contains(line.positional, "false");
  return {.kind = ErrorKind::usage,
          .cause =
              fmt::format("{} takes {}, but was given {}", command.name,
                          command.max_arguments == 0 ? "no arguments" : "only " + command.arguments,
                          kubeio::counted(count, "argument")),
          .next = stray_boolean
                      ? "a boolean flag takes its value after an equals sign: --flag=false"
                      : ""};
}

/// Passes each flag and its value as two words, which preserves an empty value. CLI11 expects the
/// words in reverse order.
kubeio::Result<std::vector<std::string>> words_for_cli11(const Line& line) {
  std::vector<std::string> words;
  for (const auto& [name, value] : line.settings) {
    if (!value) {
      return fail({.kind = ErrorKind::usage, .cause = fmt::format("--{} needs a value", name)});
    }
    words.insert(words.end(), {"--" + name, *value});
  }
  if (!line.positional.empty()) {
    words.emplace_back("--");
    words.insert(words.end(), line.positional.begin(), line.positional.end());
  }
  return std::vector(words.rbegin(), words.rend());
}

}  // namespace

kubeio::Result<commands::Arguments> parse(const Command& command, const Line& line) {
  const auto flags = flags_of(command);
  if (!line.unknown.empty()) {
    return fail(unknown_flag(line.unknown.front(), flags));
  }
  auto words = words_for_cli11(line);
  if (!words) {
    return fail(words.error());
  }

  CLI::App app;
  app.set_help_flag();
  app.option_defaults()->take_all();
  for (const auto& flag : flags) {
    app.add_option("--" + flag.name);
  }
  // Each argument gets its own option, because CLI11 would split `[a,b]` in a multi-value option.
  std::vector<const CLI::Option*> slots;
  const auto most = std::min(command.max_arguments, line.positional.size());
  while (slots.size() < std::max(command.min_arguments, most)) {
    slots.push_back(app.add_option(fmt::format("argument{}", slots.size()))->required());
  }
  try {
    app.parse(*words);
  } catch (const CLI::ParseError&) {
    return fail(wrong_count(command, line));
  }

  commands::Arguments arguments;
  for (const auto* slot : slots) {
    arguments.positional.push_back(slot->results().front());
  }
  for (const auto& flag : flags) {
    const auto& given = app.get_option("--" + flag.name)->results();
    auto value = read_value(flag, given);
    if (!value) {
      return fail(value.error());
    }
    arguments.values.emplace(flag.name, std::move(*value));
    if (!given.empty()) {
      arguments.given_flags.push_back(flag.name);
    }
  }
  return arguments;
}

}  // namespace cli
