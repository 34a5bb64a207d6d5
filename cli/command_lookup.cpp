#include "cli/command_lookup.hpp"

#include <fmt/core.h>

#include "cli/suggest.hpp"
#include "kubeio/base/text.hpp"

namespace cli {
namespace {

/// Returns the subcommands of `group`, or the top-level commands and groups if `group` is empty.
Words subcommands_of(const std::string& group, const std::vector<Command>& commands) {
  Words subcommands;
  for (const auto& command : commands) {
    const Words name = kubeio::split(command.name, ' ');
    if (!command.hidden && (group.empty() || (name.size() > 1 && name.front() == group))) {
      subcommands.push_back(group.empty() ? name.front() : name.back());
    }
  }
  return subcommands;
}

/// The word may be a misplaced bootstrap token, ID.SECRET, so an error repeats only the ID.
std::string before_dot(const std::string& word) {
  return word.substr(0, word.find('.', 1));
}

kubeio::Error unknown_command(const std::string& group, const std::string& word,
                              const std::vector<Command>& commands) {
  const std::string prefix = group.empty() ? "" : group + " ";
  const Words close = closest(word, subcommands_of(group, commands));
  return kubeio::usage_error(fmt::format("unknown command \"{}{}\"", prefix, word),
                             close.empty() ? help_hint(group)
                                           : fmt::format("did you mean \"{}{}\"?", prefix,
                                                         kubeio::join(close, "\" or \"" + prefix)));
}

}  // namespace

bool Request::is_on(const std::string& flag) const {
  const auto value = read_value({.type = Flag::Type::boolean}, {line.last(flag)});
  return value && std::get<bool>(*value);
}

Request read_request(const Words& words, const std::vector<Command>& commands) {
  // Whether a word is a flag's value depends on the command. So the line is read for each command
  // that it mentions, and the matching command that leaves the fewest unknown flags is chosen.
  Request best;
  for (const auto& command : commands) {
    if (!kubeio::contains(words, kubeio::split(command.name, ' ').back())) {
      continue;
    }
    auto line = read_line(words, command.name, flags_of(command));
    if (line && (best.command == nullptr || line->unknown.size() < best.line.unknown.size())) {
      best = {.command = &command, .line = std::move(*line)};
    }
  }
  if (best.command == nullptr) {
    std::vector<Flag> every_flag = flags_of({});
    for (const auto& command : commands) {
      every_flag.insert(every_flag.end(), command.flags.begin(), command.flags.end());
    }
    best.line = read_line(words, "", every_flag).value_or(Line{});
  }
  best.help = best.line.starts_with_help || best.is_on("help");
  return best;
}

kubeio::Hint help_hint(const std::string& command) {
  Words words = kubeio::split(command, ' ');
  words.emplace_back("--help");
  return kubeio::PrintedCommand::local(std::move(words));
}

kubeio::Result<std::string> group_asked_for(const Request& request,
                                            const std::vector<Command>& commands) {
  const Words& words = request.line.positional;
  // The word after an unknown flag may be its value, and a secret, so it must not be reported as an
  // unknown command.
  if (!request.line.unknown.empty()) {
    const auto& flag = request.line.unknown.front();
    return kubeio::fail_usage(
        "unknown flag: " + flag,
        flag == "--version" ? kubeio::PrintedCommand::local({"version"}) : help_hint(""));
  }
  if (words.empty()) {
    if (request.help || (request.line.given.empty() && request.line.lacks_value.empty())) {
      return "";
    }
    return kubeio::fail_usage("no command was given", help_hint(""));
  }
  const Words subcommands =
      words.front().empty() ? Words{} : subcommands_of(words.front(), commands);
  if (subcommands.empty()) {
    return kubeio::fail(unknown_command("", before_dot(words.front()), commands));
  }
  if (words.size() > 1) {
    return kubeio::fail(unknown_command(words.front(), before_dot(words[1]), commands));
  }
  if (!request.help) {
    return kubeio::fail_usage(
        fmt::format("{} needs a command: {}", words.front(), kubeio::join(subcommands, ", ")),
        help_hint(words.front()));
  }
  return words.front();
}

std::string program_name(const std::string& path) {
  constexpr std::string_view k_plugin = "kubectl-";
  const std::string file = path.substr(path.rfind('/') + 1);
  if (file.starts_with(k_plugin)) {
    return "kubectl " + kubeio::shell_word(file.substr(k_plugin.size()));
  }
  return path.empty() ? "musterctl" : kubeio::shell_word(path);
}

}  // namespace cli
