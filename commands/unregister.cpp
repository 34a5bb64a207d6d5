#include "commands/util/completers.hpp"
#include "commands/util/detach_options.hpp"
#include "commands/util/options.hpp"
#include "core/operations/detach/find_owned.hpp"
#include "kubeio/meta/validation.hpp"

namespace commands {
namespace {

/// Reads the agent's credentials from the member, and connects to the control plane with them. On
/// success, `request.agent_credentials` is set and the outcome has no errors.
core::Outcome connect_as_agent(core::Driver& driver, core::DetachRequest& request) {
  std::optional<core::AgentCredentials> credentials;
  const auto find = [&](core::View& view) {
    core::Plan plan;
    credentials = core::find_agent_credentials(view, plan, request);
    return plan;
  };
  auto outcome = driver.run(core::Job{
      request.name,
      {{.title = "Reading the agent's credentials", .reconcile = find, .limit = request.wait}}});
  if (outcome.errors.empty() && credentials) {
    request.agent_credentials = credentials->secret;
    request.control_plane = credentials->connection;
    driver.connect(core::k_control_plane, credentials->connection);
  }
  return outcome;
}

Result<Report> run_unregister(Context& context) {
  const Arguments& args = context.args;
  auto request = read_detach_request(context, args.positional.front(), core::SyncMode::pull);
  const auto valid =
      all_ok(request, kubeio::check_dns_label("the agent's namespace", args.text("namespace")));
  if (!valid) {
    return fail(valid.error());
  }
  request->agent_namespace = args.text("namespace");
  request->deletes_unlabeled_agent = args.flag("delete-unlabeled-agent");
  const bool has_control_plane = !args.text("karmada-config").empty();
  if (!args.text("cluster-kubeconfig").empty()) {
    const auto member = load_member(context, request->name);
    if (!member) {
      return fail(member.error());
    }
    request->member = core::Endpoint{request->name};
    context.driver().connect(*request->member, member->connection);
  } else if (!has_control_plane) {
    return fail_usage("--cluster-kubeconfig or --karmada-config is required",
                      "give both if you can: the member's kubeconfig and the control plane's");
  }
  if (has_control_plane) {
    const auto control_plane = connect_control_plane(context, "karmada-config");
    if (!control_plane) {
      return fail(control_plane.error());
    }
    return detach(context, control_plane->connection, {*request});
  }
  if (args.given("kubeconfig")) {
    context.console.say(
        "unregister ignores --kubeconfig, as karmadactl does; pass the control plane's kubeconfig "
        "with --karmada-config.");
  }
  auto outcome = connect_as_agent(context.driver(), *request);
  return request->agent_credentials ? detach(context, request->control_plane, {*request})
                                    : Report{.outcome = std::move(outcome)};
}

}  // namespace

Command unregister_command() {
  return {
      .name = "unregister",
      .arguments = "NAME",
      .min_arguments = 1,
      .max_arguments = 1,
      .summary = "Detach a pull member, and remove its agent",
      .description =
          std::string(k_detach_help) +
          "\n\n"
          "The agent is found by its label, in any namespace. An agent that someone else deployed "
          "is reported and left running. For a push member, use `unjoin` instead.",
      .examples =
          {{"Detach a member",
            "unregister edge-2 --karmada-config karmada.yaml --cluster-kubeconfig edge-2.yaml"},
           {"With access to the member only", "unregister edge-2 --cluster-kubeconfig edge-2.yaml"},
           {"With access to the control plane only",
            "unregister edge-2 --karmada-config karmada.yaml"},
           {"Detach a member that no longer exists",
            "unregister edge-2 --karmada-config karmada.yaml --force"}},
      .flags = detach_flags(
          {cluster_kubeconfig_flag(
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
