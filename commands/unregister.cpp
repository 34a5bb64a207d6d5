#include <algorithm>

#include "commands/util/completers.hpp"
#include "commands/util/detach_selection.hpp"
#include "commands/util/member_contexts.hpp"
#include "commands/util/member_reports.hpp"
#include "commands/util/member_selection.hpp"
#include "commands/util/options.hpp"
#include "core/operations/detach/find_owned.hpp"
#include "kubeio/meta/validation.hpp"

namespace commands {
namespace {

/// Reads the agent's credentials from the member into `request`, if there are any.
core::Job agent_credentials_job(core::DetachRequest& request) {
  const auto find = [&request](core::View& view) {
    if (!request.member) {
      return core::Plan::failing(
          {.cluster = request.name,
           .cause = "--cluster-kubeconfig has no context for it, so its agent's credentials cannot "
                    "be read",
           .next = "add a context with the member's name, or give the control plane's kubeconfig "
                   "with --karmada-config FILE"});
    }
    core::Plan plan;
    const auto found = core::find_agent_credentials(view, plan, request);
    request.agent_credentials = found ? std::optional(found->secret) : std::nullopt;
    request.control_plane = found ? found->connection : kubeio::Connection();
    return plan;
  };
  return {request.name,
          {{.title = "Reading the agent's credentials", .reconcile = find, .limit = request.wait}}};
}

/// Detaches each member with its own agent's credentials for the control plane.
Result<Report> detach_as_agents(Context& context, std::vector<SelectedMember> members) {
  std::vector<core::Outcome> outcomes(members.size());
  const bool goes_on = run_for_each(
      context.driver(), outcomes,
      [&](std::size_t i) { return agent_credentials_job(members[i].request); },
      *read_parallel(context.args));
  if (!goes_on) {
    return Report{.outcome = *std::find_if(outcomes.begin(), outcomes.end(), is_interrupted)};
  }
  const bool is_one = has_one_distinct_name(context.args);
  std::vector<MemberDetach> detaches;
  for (std::size_t i = 0; i < members.size(); ++i) {
    const core::DetachRequest& request = members[i].request;
    MemberDetach& member = detaches.emplace_back(MemberDetach{request});
    if (!outcomes[i].errors.empty() || !request.agent_credentials || !request.member) {
      if (is_one) {
        return Report{.outcome = outcomes[i]};
      }
      member.ended = outcomes[i];
    } else if (is_one) {
      context.driver().connect(core::k_control_plane, request.control_plane);
    } else {
      // A driver has one connection to the control plane.
      member.driver =
          std::make_shared<core::Driver>(context.loop, context.connect, context.console.progress());
      member.driver->connect(core::k_control_plane, request.control_plane);
      member.driver->connect(*request.member, members[i].connection);
    }
  }
  return detach(context, detaches, 1);
}

Result<Report> run_unregister(Context& context) {
  const Arguments& args = context.args;
  const DetachCommand command{"unregister", core::SyncMode::pull, "karmada-config", load_member,
                              [&args](core::DetachRequest& request) {
                                request.agent_namespace = args.text("namespace");
                                request.deletes_unlabeled_agent =
                                    args.flag("delete-unlabeled-agent");
                              }};
  const auto valid =
      all_ok(check_detach_selection(args, command),
             kubeio::check_dns_label("the agent's namespace", args.text("namespace")));
  if (!valid) {
    return fail(valid.error());
  }
  if (!args.text("karmada-config").empty()) {
    return detach_selected(context, command);
  }
  if (args.given("selector")) {
    return fail_usage("-l needs --karmada-config, since the labels are on the control plane",
                      "give the control plane's kubeconfig with --karmada-config FILE");
  }
  auto members = read_selected_members(context, command, args.positional);
  if (!members) {
    return fail(members.error());
  }
  if (args.text("cluster-kubeconfig").empty()) {
    return fail_usage("--cluster-kubeconfig or --karmada-config is required",
                      "give both if you can: the member's kubeconfig and the control plane's");
  }
  if (args.given("kubeconfig")) {
    context.console.say(
        "unregister ignores --kubeconfig, as karmadactl does; pass the control plane's kubeconfig "
        "with --karmada-config.");
  }
  return detach_as_agents(context, std::move(*members));
}

}  // namespace

Command unregister_command() {
  return {
      .name = "unregister",
      .arguments = "[NAME...]",
      .max_arguments = k_any_number,
      .summary = "Detach pull members, and remove their agents",
      .description =
          std::string(k_detach_help) +
          "\n\n"
          "The agent is found by its label, in any namespace. An agent that someone else deployed "
          "is reported and left running. For a push member, use `unjoin` instead.\n\n"
          "With several members, each one's context in --cluster-kubeconfig is found by the "
          "member's name.",
      .examples =
          {{"Detach a member",
            "unregister edge-2 --karmada-config karmada.yaml --cluster-kubeconfig edge-2.yaml"},
           {"Detach every pull member that has a label",
            "unregister -l tier=edge --karmada-config karmada.yaml --cluster-kubeconfig "
            "edges.yaml"},
           {"With access to the member only", "unregister edge-2 --cluster-kubeconfig edge-2.yaml"},
           {"With access to the control plane only",
            "unregister edge-2 --karmada-config karmada.yaml"},
           {"Detach a member that no longer exists",
            "unregister edge-2 --karmada-config karmada.yaml --force"}},
      .flags = detach_flags(
          {selector_flag("Detach"),
           parallel_flag(),
           cluster_kubeconfig_flag(
               "The member's kubeconfig (default: the credentials that the control plane stores)"),
           cluster_context_flag(),
           {.name = "karmada-config",
            .help = "The control plane's kubeconfig (default: the agent's credentials)",
            .value_name = "FILE"},
           bool_flag("delete-unlabeled-agent",
                     "Also delete an agent for NAME that someone else deployed"),
           {.name = "namespace",
            .default_value = core::k_system_namespace,
            .help = "The agent's namespace, used only if its Deployment no longer exists",
            .value_name = "NAME",
            .shorthand = 'n'},
           // Accepted for karmadactl's sake and ignored: agents are found whatever their names.
           {.name = "agent-name", .default_value = core::k_agent_name, .hidden = true}}),
      .complete = member_names(core::SyncMode::pull),
      .run = run_unregister};
}

}  // namespace commands
