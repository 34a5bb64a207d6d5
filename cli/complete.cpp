#include "cli/complete.hpp"

#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "cli/command_lookup.hpp"
#include "cli/output/terminal.hpp"
#include "cli/pflag.hpp"
#include "commands/printers/sanitize.hpp"
#include "kubeio/base/text.hpp"
#include "kubeio/rest/remote_api.hpp"

namespace cli {
namespace {

using commands::Suggestions;

constexpr const char* k_complete_command = "__complete";
constexpr const char* k_complete_no_desc_command = "__completeNoDesc";
constexpr std::chrono::milliseconds k_completion_time_limit{900};

// The values of cobra's ShellCompDirective.
constexpr int k_files = 0;
constexpr int k_no_space = 2;
constexpr int k_no_files = 4;
constexpr int k_folders = 16;

struct Offer {
  std::map<std::string, std::string> candidates;  ///< Maps each candidate to its description.
  int directive = k_no_files;
};

/// Expands a leading `~` or environment variable, which the shell leaves unexpanded in the words
/// that it passes for completion.
std::string with_home_expanded(const std::string& word, const kubeio::StringMap& environment) {
  const std::string head = word.substr(0, word.find('/'));
  for (const auto& [name, value] : environment) {
    if (head == "$" + name || head == "${" + name + "}" || (head == "~" && name == "HOME")) {
      return value + word.substr(head.size());
    }
  }
  return word;
}

/// Builds the arguments of an incomplete line. Unlike `parse`, this ignores errors in the line.
commands::Arguments arguments_so_far(const Request& request, const kubeio::StringMap& environment) {
  commands::Arguments args{.positional = request.line.positional};
  std::map<std::string, Words> given = request.line.given;
  for (const Flag& flag : flags_of(*request.command)) {
    for (auto& text : given[flag.name]) {
      text = with_home_expanded(text, environment);
      args.given_flags.push_back(flag.name);
    }
    const auto value = read_value(flag, given[flag.name]);
    args.values[flag.name] = value ? *value : *read_value(flag, {});
  }
  return args;
}

Offer offer_from(const commands::Completer& complete, const Request& request,
                 const std::string& typed, const kubeio::StringMap& environment) {
  const Stream nowhere{[](std::string_view) { return 0; }};
  const Streams silent{nowhere, nowhere};
  kubeio::EventLoop loop;
  Terminal console(loop, silent, environment, {});
  const auto args = arguments_so_far(request, environment);
  const auto connect = kubeio::remote_connector(
      loop, {.user_agent = "musterctl/" + commands::program_version(), .environment = environment});
  commands::Context context{args, console, loop, connect, environment};
  const Suggestions suggestions = complete(context, typed);
  Offer offer{.directive = k_no_files | (suggestions.no_space ? k_no_space : 0)};
  for (const auto& word : suggestions.words) {
    offer.candidates[word];
  }
  return offer;
}

Offer offer_value(const Flag& flag, const Request& request, const std::string& typed,
                  const kubeio::StringMap& environment) {
  if (flag.value_name == "FILE" || flag.value_name == "DIR") {
    return {.directive = flag.value_name == "FILE" ? k_files : k_folders};
  }
  if (flag.type == Flag::Type::boolean) {
    return {{{"true", ""}, {"false", ""}}};
  }
  Offer last;
  for (const auto& choice : flag.choices) {
    last.candidates[choice];
  }
  if (flag.complete && request.command != nullptr) {
    last = offer_from(flag.complete, request, typed, environment);
  }
  Offer offer{.directive = last.directive};
  const auto earlier = flag.type == Flag::Type::list ? typed.substr(0, typed.rfind(',') + 1) : "";
  for (const auto& [word, description] : last.candidates) {
    offer.candidates[earlier + word];
  }
  return offer;
}

Offer offer_flags(const std::vector<Flag>& flags, const Line& line) {
  Offer offer;
  for (const Flag& flag : flags) {
    const bool repeats = flag.type == Flag::Type::list || flag.type == Flag::Type::array;
    if (!flag.hidden && (repeats || line.last(flag.name).empty())) {
      offer.candidates["--" + flag.name] = flag.help;
    }
  }
  return offer;
}

/// Offers the subcommands of `group`, or the top-level commands and groups if `group` is empty.
Offer offer_commands(const std::vector<std::string>& group, const std::vector<Command>& commands) {
  Offer offer;
  for (const Command& command : commands) {
    const auto name = kubeio::split(command.name, ' ');
    if (!command.hidden && name.size() > group.size() &&
        std::equal(group.begin(), group.end(), name.begin())) {
      std::string& description = offer.candidates[name[group.size()]];
      description += name.size() == group.size() + 1 ? command.summary
                     : description.empty()           ? name.back()
                                                     : ", " + name.back();
    }
  }
  return offer;
}

/// Also removes a leading `--flag=` from `typed`, because cobra's protocol completes only the
/// value.
Offer offer_for(std::vector<std::string> words, std::string& typed,
                const std::vector<Command>& commands, const kubeio::StringMap& environment) {
  const bool is_flag = typed.starts_with('-') && !kubeio::contains(words, "--");
  const Request request = read_request(words, commands);
  const auto flags = flags_of(request.command != nullptr ? *request.command : Command());
  const auto value_of = [&](const std::string& name) {
    const Flag* flag = find_flag(flags, name);
    return flag == nullptr ? Offer() : offer_value(*flag, request, typed, environment);
  };
  if (!request.line.lacks_value.empty()) {
    return value_of(request.line.lacks_value);
  }
  if (const auto equals = typed.find('='); is_flag && equals != std::string::npos) {
    const Words pairs = respell({typed}, flags).words;  // Each flag is followed by its value.
    typed.erase(0, equals + 1);
    return pairs.empty() ? Offer() : value_of(pairs[pairs.size() - 2].substr(2));
  }
  if (is_flag) {
    return offer_flags(flags, request.line);
  }
  if (request.command == nullptr) {
    return offer_commands(request.line.positional, commands);
  }
  const Command& command = *request.command;
  const bool takes_more = !request.help && request.line.positional.size() < command.max_arguments;
  return takes_more && command.complete ? offer_from(command.complete, request, typed, environment)
                                        : Offer();
}

}  // namespace

bool is_completion_request(const Invocation& invocation) {
  const auto& words = invocation.words;
  return words.size() > 1 &&
         (words[1] == k_complete_command || words[1] == k_complete_no_desc_command);
}

void print_completions(const Invocation& invocation, const std::vector<Command>& commands) {
  invocation.streams.isolate_process(k_completion_time_limit);
  std::vector<std::string> words(invocation.words.begin() + 2, invocation.words.end());
  std::string typed;
  if (!words.empty()) {
    typed = words.back();
    words.pop_back();
  }
  const Offer offer = offer_for(std::move(words), typed, commands, invocation.environment);
  std::string text;
  for (const auto& [word, description] : offer.candidates) {
    if (word.starts_with(typed) && commands::printable_line(word) == word) {
      const bool describes = !description.empty() && invocation.words[1] == k_complete_command;
      text += word + (describes ? "\t" + description : "") + "\n";
    }
  }
  invocation.streams.out.write(fmt::format("{}:{}\n", text, offer.directive));
}

}  // namespace cli
