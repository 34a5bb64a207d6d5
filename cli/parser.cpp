#include "cli/parser.hpp"

#include <algorithm>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <fmt/core.h>

#include "cli/pflag.hpp"
#include "cli/suggest.hpp"
#include "kubeio/base/text.hpp"

namespace cli {
namespace {

using kubeio::Error;
using kubeio::fail;

Error unknown_flag(const std::string& typed, const std::vector<Flag>& flags) {
  std::vector<std::string> names;
  for (const auto& flag : flags) {
    if (!flag.hidden) {
      names.push_back(flag.name);
    }
  }
  const auto close = closest(typed.substr(typed.starts_with("--") ? 2 : 1), names);
  return kubeio::usage_error("unknown flag: " + typed,
                             close.empty() || typed.size() == 2
                                 ? ""
                                 : "did you mean --" + kubeio::join(close, " or --") + "?");
}

/// The error does not quote the arguments, because an extra one is often a secret without its flag.
Error wrong_count(const Command& command, const Line& line) {
  const std::size_t count = line.positional.size();
  if (count < command.min_arguments) {
    return kubeio::usage_error(fmt::format("{} needs {}", command.name, command.arguments));
  }
  const bool stray_boolean =
      kubeio::contains(line.positional, "true") || kubeio::contains(line.positional, "false");
  return kubeio::usage_error(
      fmt::format("{} takes {}, but was given {}", command.name,
                  command.max_arguments == 0 ? "no arguments" : "only " + command.arguments,
                  kubeio::counted(count, "argument")),
      stray_boolean ? "a boolean flag takes its value after an equals sign: --flag=false" : "");
}

Error invalid_value(const Flag& flag, const std::string& text, std::string_view wanted) {
  return kubeio::usage_error(fmt::format("--{} takes {}, not \"{}\"", flag.name, wanted, text));
}

/// Declares the flags, and one subcommand for each word of the command's name. The subcommands fall
/// through to the top level, so a flag may come anywhere in the line.
void declare(CLI::App& app, const Words& name, const std::vector<Flag>& flags, const Words& words) {
  app.set_help_flag();
  app.fallthrough();
  app.option_defaults()->take_all();
  for (const auto& flag : flags) {
    // CLI11 compares each new option with all the others, so unused flags are left out.
    const std::string option = "--" + flag.name;
    if (kubeio::contains(words, option) && app.get_option_no_throw(option) == nullptr) {
      app.add_option(option);
    }
  }
  app.add_option("ARGUMENTS")->allow_extra_args();
  CLI::App* level = &app;
  for (const auto& word : name) {
    level = level->add_subcommand(word);
    level->add_option("ARGUMENTS")->allow_extra_args();
  }
}

/// Returns the arguments that come after this level's name, and before any subcommand.
Words arguments_of(const CLI::App& level) {
  Words arguments = level.get_option("ARGUMENTS")->results();
  std::transform(arguments.begin(), arguments.end(), arguments.begin(), unescape_argument);
  return arguments;
}

commands::Arguments::Value converted(const CLI::Option& option, Flag::Type type) {
  switch (type) {
    case Flag::Type::boolean:
      return option.as<bool>();
    case Flag::Type::integer:
      return option.as<std::int64_t>();
    case Flag::Type::number:
      return option.as<double>();
    case Flag::Type::duration:
      return kubeio::parse_duration(option.as<std::string>()).value_or(kubeio::Duration{});
    case Flag::Type::list:
    case Flag::Type::array:
      return option.results();
    case Flag::Type::text:
      break;
  }
  return option.as<std::string>();
}

}  // namespace

std::string Line::last(const std::string& flag) const {
  return given.contains(flag) && flag != lacks_value ? given.at(flag).back() : "";
}

std::optional<Line> read_line(const Words& words, const std::string& name,
                              const std::vector<Flag>& flags) {
  const Words path = kubeio::split(name, ' ');
  const Respelled respelled = respell(words, flags);
  Line line{.unknown = respelled.unknown};
  CLI::App app;
  declare(app, path, flags, respelled.words);
  try {
    app.parse(Words(respelled.words.rbegin(), respelled.words.rend()));  // CLI11 reads backwards.
  } catch (const CLI::ArgumentMismatch&) {
    line.lacks_value = respelled.words.back().substr(2);
  }
  for (const CLI::Option* option : app.parse_order()) {
    if (option->nonpositional()) {
      line.given.try_emplace(option->get_lnames().front(), option->results());
    }
  }

  line.positional = arguments_of(app);
  if (!line.positional.empty() && line.positional.front() == "help") {
    line.starts_with_help = true;
    line.positional.erase(line.positional.begin());
  }
  const CLI::App* level = &app;
  for (const auto& word : path) {
    // CLI11 also finds a subcommand after an argument, where the word is one more argument.
    if (!line.positional.empty() || !level->got_subcommand(word)) {
      return std::nullopt;
    }
    level = level->get_subcommand(word);
    line.positional = arguments_of(*level);
  }
  return line;
}

kubeio::Result<commands::Arguments::Value> read_value(const Flag& flag, Words given) {
  if (given.empty() && !flag.default_value.empty()) {
    given.push_back(flag.default_value);
  }
  CLI::App app;
  CLI::Option* option = app.add_option("VALUE")->take_last();
  const CLI::IsMember choice_error(flag.choices);
  for (const auto& text : given) {
    const auto items = checked_items(flag.type, text);
    if (!items) {
      return fail(invalid_value(flag, text, items.error()));
    }
    for (const auto& item : *items) {
      if (!flag.choices.empty() && !choice_error(item).empty()) {
        return fail(invalid_value(flag, item, kubeio::join(flag.choices, " or ")));
      }
      option->add_result(item);
    }
  }
  return converted(*option, flag.type);
}

kubeio::Result<commands::Arguments> parse(const Command& command, const Line& line) {
  const auto flags = flags_of(command);
  if (!line.unknown.empty()) {
    return fail(unknown_flag(line.unknown.front(), flags));
  }
  if (!line.lacks_value.empty()) {
    return kubeio::fail_usage("--" + line.lacks_value + " needs a value");
  }
  if (line.positional.size() < command.min_arguments ||
      line.positional.size() > command.max_arguments) {
    return fail(wrong_count(command, line));
  }
  commands::Arguments arguments{.positional = line.positional};
  for (const auto& flag : flags) {
    const bool is_given = line.given.contains(flag.name);
    auto value = read_value(flag, is_given ? line.given.at(flag.name) : Words{});
    if (!value) {
      return fail(value.error());
    }
    arguments.values.emplace(flag.name, std::move(*value));
    if (is_given) {
      arguments.given_flags.push_back(flag.name);
    }
  }
  return arguments;
}

}  // namespace cli
