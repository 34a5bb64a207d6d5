#include "commands/util/member_selection.hpp"

#include "commands/util/list_once.hpp"
#include "commands/util/options.hpp"
#include "core/api/kinds.hpp"
#include "core/helper/hints.hpp"
#include "kubeio/meta/selector.hpp"

namespace commands {

Flag selector_flag(const std::string& verb) {
  return {.name = "selector",
          .help = verb + " the members with these labels",
          .value_name = "SELECTOR",
          .shorthand = 'l'};
}

Result<> check_member_selection(const Arguments& args, const std::string& command) {
  if (args.positional.empty() != args.given("selector")) {
    return fail_usage(command + " needs either NAME... or -l SELECTOR");
  }
  for (const std::string& name : args.positional) {
    if (auto valid = check_cluster_name(name); !valid) {
      return valid;
    }
  }
  const auto selector = kubeio::parse_selector(args.text("selector"));
  if (selector && args.given("selector") && selector->requirements.empty()) {
    return fail_usage("an empty selector would select every member", "name a label");
  }
  return selector ? Result<>() : fail(selector.error());
}

Result<std::set<std::string>> members_with_labels(Context& context, const std::string& selector) {
  core::Objects clusters;
  const kubeio::Query query{.type = core::kinds::k_cluster, .label_selector = selector};
  const auto list = [&](core::View& view) { return list_once(view, query, clusters); };
  const auto outcome = context.driver().run(core::Job{
      "",
      {{.title = "Finding the members", .reconcile = list, .limit = std::chrono::seconds(30)}}});
  if (!outcome.errors.empty()) {
    return fail(outcome.errors.front());
  }
  std::set<std::string> names;
  for (const kubeio::Object& cluster : clusters) {
    names.insert(cluster.name());
  }
  return names;
}

Result<std::set<std::string>> selected_members(Context& context, bool allows_none) {
  const Arguments& args = context.args;
  if (!args.given("selector")) {
    return std::set<std::string>(args.positional.begin(), args.positional.end());
  }
  auto names = members_with_labels(context, args.text("selector"));
  if (names && names->empty() && !allows_none) {
    return fail(
        {.cause = "no member has the labels " + args.text("selector"),
         .next = "see them with: " + core::hints::musterctl({"get", "clusters", "--show-labels"})});
  }
  return names;
}

}  // namespace commands
