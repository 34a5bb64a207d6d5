// Writes what the commands declare as man pages, as the manual's reference, or as a plain list.

#include <algorithm>
#include <fstream>

#include <fmt/core.h>

#include "cli/help.hpp"
#include "commands/util/command.hpp"
#include "kubeio/base/text.hpp"

namespace {

using cli::Command;
using cli::Flag;

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  for (auto at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

template <class T>
std::vector<T> visible(std::vector<T> items) {
  std::erase_if(items, [](const T& item) { return item.hidden; });
  return items;
}

std::string usage(const Command& command) {
  return std::string(kubeio::trim("musterctl " + command.name + " " + command.arguments));
}

std::string page_name(const Command& command) {
  return "musterctl-" + replaced(command.name, " ", "-");
}

/// One or more lines of text, none of which roff takes for a request.
std::string roff(const std::string& text) {
  const std::string escaped = replaced(replaced(text, "\\", "\\e"), "-", "\\-");
  return "\\&" + replaced(replaced(escaped, "'", "\\(aq"), "\n", "\n\\&") + "\n";
}

std::string man_head(const std::string& name, const std::string& summary,
                     const std::string& synopsis) {
  return fmt::format(".TH {} 1 \"\" \"musterctl {}\"\n.SH NAME\n{} \\- {}\n.SH SYNOPSIS\n{}", name,
                     commands::program_version(), name, summary, roff(synopsis + " [flags]"));
}

std::string man_page(const Command& command) {
  std::string text = man_head(page_name(command), command.summary, usage(command));
  if (!command.description.empty()) {
    text += ".SH DESCRIPTION\n" + roff(command.description);
  }
  text += ".SH OPTIONS\n";
  for (const Flag& flag : visible(cli::flags_of(command))) {
    text += ".TP\n" + roff(cli::flag_usage(flag)) + roff(cli::flag_description(flag));
  }
  text += ".SH EXAMPLES\n";
  for (const auto& [comment, line] : command.examples) {
    text += ".TP\n" + roff(comment) + ".nf\n" + roff("musterctl " + line) + ".fi\n";
  }
  return text + ".SH SEE ALSO\n.BR musterctl (1)\n";
}

std::string man_index(const std::vector<Command>& commands) {
  std::string text = man_head("musterctl", "attach Kubernetes clusters to Karmada, and detach them",
                              "musterctl COMMAND");
  text += ".SH COMMANDS\n";
  for (const Command& command : commands) {
    text += ".TP\n.BR " + page_name(command) + " (1)\n" + roff(command.summary);
  }
  return text + ".SH EXIT STATUS\n" +
         roff(
             "0 done, 1 failed, 2 wrong usage, 3 refused with nothing changed, 4 not finished in "
             "time, 5 doctor found something, 130 interrupted.");
}

bool write_man_pages(const std::string& folder, const std::vector<Command>& commands) {
  const auto write = [&](const std::string& name, const std::string& text) {
    return static_cast<bool>(std::ofstream(folder + "/" + name + ".1") << text << std::flush);
  };
  return write("musterctl", man_index(commands)) &&
         std::all_of(commands.begin(), commands.end(), [&](const Command& command) {
           return write(page_name(command), man_page(command));
         });
}

std::string flag_table(const std::vector<Flag>& flags) {
  std::string rows;
  for (const Flag& flag : visible(flags)) {
    rows += fmt::format("| `{}` | {} |\n", replaced(cli::flag_usage(flag), "|", "\\|"),
                        replaced(cli::flag_description(flag), "|", "\\|"));
  }
  return rows.empty() ? "" : "\n| flag | meaning |\n|---|---|\n" + rows;
}

std::string reference(const std::vector<Command>& commands) {
  std::string text =
      "# Commands\n\n`./dev reference` writes this page from the commands' declarations.\n\n"
      "| command | what it does |\n|---|---|\n";
  for (const Command& command : commands) {
    text += fmt::format("| [{}](#{}) | {} |\n", command.name, replaced(command.name, " ", "-"),
                        command.summary);
  }
  text += "\n## Global flags\n" + flag_table(cli::flags_of({}));
  for (const Command& command : commands) {
    text += fmt::format("\n## {}\n\n`{}`\n\n{}\n\n```sh\n", command.name, usage(command),
                        command.description.empty() ? command.summary + "." : command.description);
    for (const auto& [comment, line] : command.examples) {
      text += fmt::format("# {}\nmusterctl {}\n", comment, line);
    }
    text += "```\n" + flag_table(command.flags);
  }
  return text;
}

/// All that a script can say, hidden flags too. The global flags stand under `*`.
std::string surface(const std::vector<Command>& commands) {
  std::string text;
  const auto add = [&](const std::string& name, const std::vector<Flag>& flags) {
    text += name + ":";
    for (const Flag& flag : flags) {
      text += " --" + flag.name + (flag.shorthand != 0 ? fmt::format(" -{}", flag.shorthand) : "");
    }
    text += "\n";
  };
  add("*", cli::flags_of({}));
  for (const Command& command : commands) {
    add(command.name, command.flags);
  }
  return text;
}

}  // namespace

// NOLINTNEXTLINE(bugprone-exception-escape): that would fail the build, as it should.
int main(int argc, char** argv) {
  const std::vector<std::string> words(argv + 1, argv + argc);
  const auto commands = visible(commands::all_commands());
  if (words.size() == 2 && words[0] == "man") {
    return write_man_pages(words[1], commands) ? 0 : 1;
  }
  if (words.size() == 1 && (words[0] == "reference" || words[0] == "surface")) {
    fmt::print("{}", words[0] == "reference" ? reference(commands) : surface(commands));
    return 0;
  }
  fmt::print(stderr, "usage: describe man FOLDER | reference | surface\n");
  return 2;
}
