#include "cli/absent_commands.hpp"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "cli/command_lookup.hpp"
#include "cli/parser.hpp"
#include "commands/util/options.hpp"
#include "core/helper/hints.hpp"
#include "kubeio/base/text.hpp"

namespace cli {
namespace {

enum class Substitute { karmadactl, kubectl, kubectl_on_member, kubectl_on_either, help };

struct AbsentCommand {
  std::string_view name;
  Substitute substitute;
  std::string_view remark = "";  // NOLINT(readability-redundant-string-init): rows may omit it.
};

constexpr std::array<AbsentCommand, 19> k_absent_commands{{
    {"init", Substitute::karmadactl,
     "to add only Karmada's APIs to an API server that you already run, use `install-apis`"},
    {"deinit", Substitute::karmadactl},
    {"addons", Substitute::karmadactl},
    {"apply", Substitute::kubectl,
     "in place of --cluster and --all-clusters, also apply a PropagationPolicy"},
    {"create", Substitute::kubectl},
    {"delete", Substitute::kubectl, "to detach a member, use `unjoin` or `unregister`"},
    {"edit", Substitute::kubectl},
    {"patch", Substitute::kubectl},
    {"label", Substitute::kubectl},
    {"annotate", Substitute::kubectl},
    {"explain", Substitute::kubectl_on_either},
    {"api-resources", Substitute::kubectl_on_either},
    {"api-versions", Substitute::kubectl_on_either},
    {"describe", Substitute::kubectl_on_either},
    {"logs", Substitute::kubectl_on_member},
    {"exec", Substitute::kubectl_on_member},
    {"attach", Substitute::kubectl_on_member, "to attach a cluster, use `join` or `register`"},
    {"top", Substitute::kubectl_on_member},
    {"options", Substitute::help},
}};

/// Each unknown flag may have a value, so the command's name may be that many words further on.
const AbsentCommand* find_absent_command(const Line& line, const std::vector<Command>& commands) {
  for (std::size_t i = 0; i < line.positional.size() && i <= line.unknown.size(); ++i) {
    const std::string& word = line.positional[i];
    if (std::any_of(commands.begin(), commands.end(), [&](const Command& command) {
          return kubeio::split(command.name, ' ').front() == word;
        })) {
      return nullptr;
    }
    for (const AbsentCommand& absent : k_absent_commands) {
      if (absent.name == word) {
        return &absent;
      }
    }
  }
  return nullptr;
}

/// The hint repeats none of the user's arguments, because they may be secrets.
kubeio::Hint substitute_hint(const AbsentCommand& absent, const std::string& member) {
  const std::string on_control_plane =
      fmt::format("use `kubectl {}` with the control plane's kubeconfig", absent.name);
  kubeio::Hint on_member =
      fmt::format("use `kubectl {}` with the member's kubeconfig, which this prints: ",
                  absent.name) +
      core::hints::musterctl(
          {"kubeconfig", commands::check_cluster_name(member) ? member : "NAME"});
  switch (absent.substitute) {
    case Substitute::karmadactl:
      return fmt::format("use `karmadactl {}`; both tools can work on one control plane",
                         absent.name);
    case Substitute::kubectl:
      return on_control_plane;
    case Substitute::kubectl_on_member:
      return on_member;
    case Substitute::kubectl_on_either:
      return on_control_plane + "\nfor a member, " + on_member;
    case Substitute::help:
      break;
  }
  return "the help lists the global flags: " + help_hint("");
}

}  // namespace

std::optional<kubeio::Error> absent_command_error(const Words& words,
                                                  const std::vector<Command>& commands,
                                                  kubeio::HintPrinter& hints) {
  const Command any{.flags = {commands::karmada_context_flag(),
                              {.name = "cluster", .shorthand = 'C'},
                              {.name = "clusters"},
                              {.name = "namespace", .shorthand = 'n'}}};
  const Line line = read_line(words, "", flags_of(any)).value_or(Line{});
  const AbsentCommand* absent = find_absent_command(line, commands);
  if (absent == nullptr) {
    return std::nullopt;
  }
  const std::string file = line.last("kubeconfig");
  hints.set_kubeconfig(
      core::k_control_plane.cluster,
      {.file = file, .context = line.last("karmada-context"), .is_default_file = file.empty()});
  kubeio::Hint next =
      substitute_hint(*absent, line.last(line.given.contains("cluster") ? "cluster" : "clusters"));
  if (!absent->remark.empty()) {
    next += fmt::format("\n{}", absent->remark);
  }
  return kubeio::usage_error(
      fmt::format("musterctl does not have karmadactl's \"{}\"", absent->name), std::move(next));
}

}  // namespace cli
