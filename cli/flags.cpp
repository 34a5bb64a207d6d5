#include "cli/flags.hpp"

#include <algorithm>

namespace cli {
namespace {

std::vector<Flag> global_flags() {
  using Type = Flag::Type;
  std::vector<Flag> flags{
      {.name = "kubeconfig",
       .help = "The control plane's kubeconfig, or for register the member's (default: "
               "$KUBECONFIG, then ~/.kube/config)",
       .value_name = "FILE"},
      {.name = "output",
       .default_value = "text",
       .help = "The output format",
       .shorthand = 'o',
       .choices = {"text", "json"}},
      {.name = "v",
       .type = Type::integer,
       .help = "List the objects that each phase writes, and log every API request without "
               "secrets; pass -v alone or with a level above 0",
       .value_name = "[LEVEL]",
       .shorthand = 'v'},
      {.name = "help", .type = Type::boolean, .help = "Show this help", .shorthand = 'h'}};
  // Scripts written for karmadactl pass klog's flags. They have no effect here.
  const auto accept = [&](Type type, std::initializer_list<const char*> names) {
    for (const char* name : names) {
      flags.push_back({.name = name, .type = type, .hidden = true});
    }
  };
  accept(Type::text, {"vmodule", "log-dir", "log-file", "log-backtrace-at", "stderrthreshold",
                      "alsologtostderrthreshold"});
  accept(Type::integer, {"log-file-max-size"});
  accept(Type::duration, {"log-flush-frequency"});
  accept(Type::boolean, {"logtostderr", "legacy-stderr-threshold-behavior", "alsologtostderr",
                         "add-dir-header", "one-output", "skip-headers", "skip-log-headers"});
  return flags;
}

}  // namespace

std::vector<Flag> flags_of(const Command& command) {
  std::vector<Flag> flags = command.flags;
  for (auto& flag : global_flags()) {
    if (find_flag(command.flags, flag.name) == nullptr) {
      flags.push_back(std::move(flag));
    }
  }
  return flags;
}

const Flag* find_flag(const std::vector<Flag>& flags, std::string_view name) {
  const auto found =
      std::find_if(flags.begin(), flags.end(), [&](const Flag& flag) { return flag.name == name; });
  return found == flags.end() ? nullptr : &*found;
}

bool has_json_report(const Command& command) {
  const Flag* own = find_flag(command.flags, "output");
  return own == nullptr || own->default_value == "text";
}

}  // namespace cli
