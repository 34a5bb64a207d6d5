#include "cli/help.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "kubeio/base/text.hpp"

namespace cli {
namespace {

constexpr std::size_t k_width = 80;

/// Wraps text that starts at column `indent` to `k_width`, and indents the continuation lines.
std::string wrapped(const std::string& text, std::size_t indent) {
  const std::string line_break = "\n" + std::string(indent, ' ');
  std::vector<std::string> lines;
  for (auto line : kubeio::split(text, '\n')) {
    while (indent + line.size() > k_width) {
      const auto space = line.rfind(' ', k_width - indent);
      if (space == std::string::npos || space == 0) {
        break;
      }
      lines.push_back(line.substr(0, space));
      line.erase(0, space + 1);
    }
    lines.push_back(line);
  }
  return kubeio::join(lines, line_break);
}

/// Lays out names with their explanations on the right. A long name gets a line of its own.
std::string two_columns(const std::vector<std::pair<std::string, std::string>>& rows) {
  constexpr std::size_t k_longest_beside = 30;
  std::size_t width = 0;
  for (const auto& row : rows) {
    width = std::max(width, std::min(row.first.size(), k_longest_beside));
  }
  std::string text;
  for (const auto& [name, explanation] : rows) {
    const bool fits = name.size() <= width;
    text += fits ? "" : "  " + name + "\n";
    text += fmt::format("  {:{}}  {}\n", fits ? name : "", width, wrapped(explanation, width + 4));
  }
  return text;
}

std::string value_name(const Flag& flag) {
  if (!flag.value_name.empty()) {
    return flag.value_name;
  }
  if (!flag.choices.empty()) {
    return kubeio::join(flag.choices, "|");
  }
  switch (flag.type) {
    case Flag::Type::integer:
    case Flag::Type::number:
      return "N";
    case Flag::Type::duration:
      return "DURATION";
    case Flag::Type::list:
      return "A,B";
    default:
      return "TEXT";
  }
}

std::string flag_section(const std::string& title, const std::vector<Flag>& flags) {
  std::vector<std::pair<std::string, std::string>> rows;
  for (const auto& flag : flags) {
    if (flag.hidden) {
      continue;
    }
    rows.emplace_back((flag.shorthand != '\0' ? "" : "    ") + flag_usage(flag),
                      flag_description(flag));
  }
  return rows.empty() ? "" : "\n" + title + ":\n" + two_columns(rows);
}

std::string example_section(const std::string& program,
                            const std::vector<std::pair<std::string, std::string>>& examples) {
  std::string text = examples.empty() ? "" : "\nExamples:";
  for (const auto& [comment, line] : examples) {
    text += fmt::format("\n  # {}\n  {} {}\n", comment, program, line);
  }
  return text;
}

}  // namespace

std::string flag_usage(const Flag& flag) {
  return fmt::format("{}--{}{}", flag.shorthand != '\0' ? fmt::format("-{}, ", flag.shorthand) : "",
                     flag.name, flag.type == Flag::Type::boolean ? "" : " " + value_name(flag));
}

std::string flag_description(const Flag& flag) {
  return flag.help + (flag.default_value.empty() ? "" : " (default: " + flag.default_value + ")");
}

std::string command_help(const std::string& program, const Command& command) {
  std::string text = wrapped(command.summary, 0) + "\n";
  if (!command.description.empty()) {
    text += "\n" + wrapped(command.description, 0) + "\n";
  }
  text += fmt::format("\nUsage:\n  {} {}{}{} [flags]\n", program, command.name,
                      command.arguments.empty() ? "" : " ", command.arguments);
  auto globals = flags_of(command);
  globals.erase(globals.begin(), globals.begin() + std::ssize(command.flags));
  return text + example_section(program, command.examples) + flag_section("Flags", command.flags) +
         flag_section("Global flags", globals);
}

std::string group_help(const std::string& program, const std::string& group,
                       const std::vector<Command>& commands) {
  constexpr std::size_t k_most_examples = 4;
  const std::string prefix = group.empty() ? "" : group + " ";
  std::vector<std::pair<std::string, std::string>> rows;
  std::vector<std::pair<std::string, std::string>> examples;
  for (const auto& command : commands) {
    if (command.hidden || !command.name.starts_with(prefix)) {
      continue;
    }
    rows.emplace_back(command.name.substr(prefix.size()), command.summary);
    if (!command.examples.empty() && examples.size() < k_most_examples) {
      examples.push_back(command.examples.front());
    }
  }
  return fmt::format(
      "{0}Usage:\n  {1} {2}COMMAND [flags]\n\nCommands:\n{3}{4}{5}\n"
      "Run \"{1} help {2}COMMAND\" for a command's flags and examples.\n",
      group.empty() ? "Attach Kubernetes clusters to a Karmada control plane, and detach them.\n\n"
                    : "",
      program, prefix, two_columns(rows), example_section(program, examples),
      flag_section("Global flags", flags_of({})));
}

}  // namespace cli
