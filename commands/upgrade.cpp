#include <algorithm>

#include <fmt/core.h>

#include "commands/util/completers.hpp"
#include "commands/util/member_contexts.hpp"
#include "commands/util/member_selection.hpp"
#include "commands/util/options.hpp"
#include "commands/util/parallel.hpp"
#include "core/operations/upgrade/batches.hpp"
#include "core/overrides/image.hpp"
#include "kubeio/base/text.hpp"

namespace commands {
namespace {

using core::UpgradeResult;

Result<> check_upgrade_selection(const Arguments& args) {
  const int ways = static_cast<int>(!args.positional.empty()) +
                   static_cast<int>(args.given("selector")) + static_cast<int>(args.flag("all"));
  if (ways != 1) {
    return fail_usage("upgrade needs one of NAME..., -l SELECTOR and --all");
  }
  return args.flag("all") ? Result<>() : check_member_selection(args, "upgrade");
}

Result<core::UpgradeRequest> read_upgrade_request(const Arguments& args) {
  const core::UpgradeRequest request{.image = args.text("karmada-agent-image"),
                                     .wait = args.duration("wait"),
                                     .min_ready = args.duration("min-ready"),
                                     .skips_unreachable = args.flag("skip-unreachable"),
                                     .dry_run = args.flag("dry-run")};
  if (request.image.empty()) {
    return fail_usage("--karmada-agent-image is required", "name the agents' new image");
  }
  const auto valid =
      all_ok(check_upgrade_selection(args), check_cluster_context_use(args),
             core::check_image("--karmada-agent-image", request.image),
             check_positive(args, {"wait"}), check_not_negative(args, {"min-ready"}));
  if (valid && request.min_ready >= request.wait) {
    return fail_usage(fmt::format("--wait must be longer than --min-ready, which is {}",
                                  kubeio::format_duration(request.min_ready)));
  }
  return valid.and_then([&] { return read_parallel(args); }).map([&](std::size_t batch_size) {
    core::UpgradeRequest complete = request;
    complete.batch_size = batch_size;
    return complete;
  });
}

Result<std::set<std::string>> members_to_upgrade(Context& context) {
  return context.args.flag("all") ? members_with_labels(context, "") : selected_members(context);
}

/// For a single name the current context is safe to use, because the member's ID is verified.
Result<MemberContexts> load_upgrade_contexts(const Context& context,
                                             const std::set<std::string>& names) {
  const Arguments& args = context.args;
  const bool has_context = !args.text("cluster-context").empty();
  if (!has_one_distinct_name(args) || (!has_context && args.text("cluster-kubeconfig").empty())) {
    return load_member_contexts(context, names);
  }
  const std::string& name = *names.begin();
  const auto member = has_context ? load_member(context, name) : load_member_by_name(context, name);
  if (!member) {
    return fail(member.error());
  }
  set_member_for_hints(context, name, *member);
  return MemberContexts{{name, member}};
}

Result<std::vector<core::MemberUpgrade>> read_member_upgrades(Context& context) {
  const auto names = members_to_upgrade(context);
  const auto contexts = names ? load_upgrade_contexts(context, *names) : fail(names.error());
  if (!contexts) {
    return fail(contexts.error());
  }
  std::vector<core::MemberUpgrade> members;
  for (const std::string& name : *names) {
    members.push_back({.name = name, .is_named = !context.args.positional.empty()});
    if (const auto found = contexts->find(name); found != contexts->end()) {
      members.back().kubeconfig =
          found->second.map([](const kubeio::KubeContext& own) { return own.connection; });
    }
  }
  return members;
}

const char* upgrade_result_name(UpgradeResult result) {
  switch (result) {
    case UpgradeResult::not_started:
      return "notStarted";
    case UpgradeResult::skipped:
      return "skipped";
    case UpgradeResult::unchanged:
      return "unchanged";
    case UpgradeResult::upgraded:
      return "upgraded";
    case UpgradeResult::stopped:
      return "stopped";
    case UpgradeResult::rolled_back:
      return "rolledBack";
    case UpgradeResult::failed:
      break;
  }
  return "failed";
}

std::vector<std::string> upgrade_lines(const std::vector<core::MemberUpgrade>& members,
                                       bool is_dry_run) {
  std::vector<std::string> lines;
  std::vector<std::string> not_started;
  for (const core::MemberUpgrade& member : members) {
    const bool is_stopped = member.result == UpgradeResult::stopped;
    if (member.result == UpgradeResult::not_started) {
      not_started.push_back(member.name);
    } else if (member.result == UpgradeResult::unchanged) {
      lines.push_back(fmt::format("{} agent unchanged: {}", member.name, member.image));
    } else if (!is_dry_run && (is_stopped || member.result == UpgradeResult::upgraded)) {
      const bool has_moved = member.previous_image != member.image;
      lines.push_back(fmt::format("{} agent upgraded{}: {}{}", member.name,
                                  is_stopped ? ", and still stopped" : "",
                                  has_moved ? member.previous_image + " -> " : "", member.image));
    }
  }
  if (!not_started.empty()) {
    lines.push_back("not started: " + kubeio::first_few(not_started));
  }
  if (std::all_of(members.begin(), members.end(),
                  [](const auto& member) { return member.result == UpgradeResult::skipped; })) {
    lines.emplace_back("there is no agent to upgrade");
  }
  return lines;
}

Report report_upgrade(const core::UpgradeRequest& request,
                      const std::vector<core::MemberUpgrade>& members) {
  std::vector<MemberResult> results;
  kubeio::Json listed = kubeio::Json::array();
  for (const core::MemberUpgrade& member : members) {
    results.push_back({member.name, "", member.outcome});
    listed.push_back({{"name", member.name},
                      {"result", upgrade_result_name(member.result)},
                      {"previousImage", member.previous_image}});
  }
  Report report = report_members(results);
  report.lines = upgrade_lines(members, request.dry_run);
  report.fields =
      kubeio::Object(kubeio::Json{{"image", request.image}, {"members", std::move(listed)}});
  return report;
}

Result<Report> run_upgrade(Context& context) {
  auto request = read_upgrade_request(context.args);
  const auto control_plane = request ? connect_control_plane(context) : fail(request.error());
  auto members = control_plane ? read_member_upgrades(context) : fail(control_plane.error());
  if (!members) {
    return fail(members.error());
  }
  request->control_plane = control_plane->connection;
  core::upgrade_members(context.driver(), *request, *members);
  return report_upgrade(*request, *members);
}

std::vector<Flag> upgrade_flags() {
  Flag parallel = parallel_flag();
  parallel.default_value = "5";
  parallel.help = "How many members each batch has, after the first member";
  return {
      {.name = "karmada-agent-image",
       .help = "The agents' new image (required)",
       .value_name = "IMAGE"},
      selector_flag("Upgrade"),
      bool_flag("all", "Upgrade every pull member"),
      parallel,
      wait_flag("5m", "How long each new agent may take to work, before it is rolled back"),
      {"min-ready", Flag::Type::duration, "20s",
       "How long each new agent must keep its Lease without a restart"},
      bool_flag("skip-unreachable",
                "Leave out the members that cannot be reached, instead of changing nothing"),
      karmada_context_flag(),
      cluster_kubeconfig_flag(
          "The members' kubeconfig (default: use the stored credentials, or the cluster proxy)"),
      cluster_context_flag("the context named NAME, or else the current context"),
      dry_run_flag()};
}

}  // namespace

Command upgrade_command() {
  const std::string image = " --karmada-agent-image docker.io/karmada/karmada-agent:v1.18.2";
  return {
      .name = "upgrade",
      .arguments = "[NAME...]",
      .max_arguments = k_any_number,
      .summary = "Change the image of pull members' agents",
      .description =
          "Changes the agent's image and nothing else, whichever tool deployed the agent. Every "
          "member is checked before any is changed. One member goes first, and the others follow "
          "in batches. A member is done once its new agent has kept the Lease for --min-ready, and "
          "the member is Ready.\n\n"
          "A member that fails is rolled back, and no further batch starts. The command is safe to "
          "interrupt: running it again verifies the members that it has changed, and can still "
          "roll them back.\n\n"
          "Without --cluster-kubeconfig, a member is reached with the credentials that the control "
          "plane stores, or through the cluster proxy. If Argo CD, Flux or Helm manages the agent, "
          "change the image there too.",
      .examples = {{"Upgrade one agent", "upgrade edge-1" + image},
                   {"See what would change in the whole fleet", "upgrade --all --dry-run" + image},
                   {"Upgrade the members that have a label, ten at a time",
                    "upgrade -l tier=edge --parallel 10" + image},
                   {"Use each member's context in a kubeconfig",
                    "upgrade --all --cluster-kubeconfig edges.yaml" + image}},
      .flags = upgrade_flags(),
      .complete = member_names(core::SyncMode::pull),
      .run = run_upgrade};
}

}  // namespace commands
