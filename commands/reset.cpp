#include "core/operations/reset/reset.hpp"

#include <fmt/core.h>

#include "commands/util/completers.hpp"
#include "commands/util/options.hpp"
#include "commands/util/parallel.hpp"
#include "core/operations/reset/inventory.hpp"
#include "kubeio/base/text.hpp"

namespace commands {
namespace {

using namespace std::chrono_literals;

Result<core::ResetRequest> read_reset_request(Context& context) {
  const Arguments& args = context.args;
  const std::string& name = args.positional.front();
  if (const auto valid = check_cluster_name(name); !valid) {
    return fail(valid.error());
  }
  if (args.text("cluster-kubeconfig").empty()) {
    return fail_usage("--cluster-kubeconfig is required, because reset connects only to the member",
                      "give the member's kubeconfig; --kubeconfig and KUBECONFIG are not read");
  }
  if (args.given("control-plane") && args.text("control-plane").empty()) {
    return fail_usage("--control-plane is empty", "leave it out to see the choices");
  }
  if (args.duration("wait") <= 0s) {
    return fail_usage("--wait must be positive", "try --wait 1m");
  }
  const auto member = load_member(context, name);
  if (!member) {
    return fail(member.error());
  }
  const core::Endpoint endpoint{name};
  context.driver().connect(endpoint, member->connection);
  return core::ResetRequest{name, endpoint, args.text("control-plane"), args.duration("wait")};
}

Result<Report> run_reset(Context& context) {
  const Arguments& args = context.args;
  const auto request = read_reset_request(context);
  if (!request) {
    return fail(request.error());
  }
  const std::string& name = request->name;
  std::optional<core::ResetState> found;
  const auto preflight = [&](core::View& view) {
    return core::reset_preflight(view, *request, found);
  };
  core::Driver& driver = context.driver();
  Report report{
      .outcome = driver.run(core::Job{name,
                                      {{.title = "Finding what " + name + " has on the member",
                                        .reconcile = preflight,
                                        .limit = std::max<kubeio::Duration>(request->wait, 3s)}}})};
  const bool asks = found && found->deletions > 0 && !args.flag("yes") && !args.flag("dry-run") &&
                    context.console.can_ask();
  if (asks &&
      !context.console.confirm(fmt::format("Delete {} from the member, and revoke the access of "
                                           "the control plane that knows it as {}?",
                                           kubeio::counted(found->deletions, "object"), name))) {
    report.outcome.errors.push_back(
        {.kind = ErrorKind::refused, .cause = "not confirmed; nothing was changed"});
  }
  if (found && report.outcome.errors.empty()) {
    append_outcome(report.outcome, driver.run(core::reset_job(*found, request->wait)));
  }
  const bool has_failed = !report.outcome.errors.empty();
  report.fields = kubeio::Object(
      kubeio::Json{{"cluster", name},
                   {"controlPlane", found ? found->owned.attachment.control_plane : ""},
                   {"result", has_failed ? "failed" : (found ? "reset" : "absent")}});
  if (!has_failed && !found) {
    report.lines.push_back(
        "nothing to remove: the member has no matching attachment under the name " + name);
  } else if (!has_failed && !args.flag("dry-run")) {
    report.lines.push_back(name + " is reset; its workloads are untouched");
  }
  return report;
}

/// Completes `field` of the attachments on the member. Offers nothing until the command line has
/// `--cluster-kubeconfig`.
Completer attachment_completer(std::string core::FoundAttachment::*field) {
  return [field](Context& context, const std::string& /*typed*/) {
    Suggestions offered;
    const bool has_name = !context.args.positional.empty();
    if (context.args.text("cluster-kubeconfig").empty() ||
        (has_name && field == &core::FoundAttachment::cluster)) {
      return offered;
    }
    const auto member = load_member(context, "member");
    // Skip OIDC users: if completion timed out during a token refresh, the refresh token could be
    // lost.
    if (!member || member->connection.oidc) {
      return offered;
    }
    const core::Endpoint endpoint{"member"};
    context.driver().connect(endpoint, member->connection);
    run_for_completion(context, [&](core::View& view) {
      if (const auto inventory = core::read_inventory(view, endpoint); inventory.is_present()) {
        for (const core::FoundAttachment& one : inventory->attachments) {
          if ((!has_name || one.cluster == context.args.positional.front()) &&
              !kubeio::contains(offered.words, one.*field)) {
            offered.words.push_back(one.*field);
          }
        }
      }
      return core::Plan();
    });
    return offered;
  };
}

}  // namespace

Command reset_command() {
  return {
      .name = "reset",
      .arguments = "NAME",
      .min_arguments = 1,
      .max_arguments = 1,
      .summary = "Remove the agent and credentials from a member directly",
      .description =
          "Deletes the objects that were created on the member to attach it as NAME, whichever "
          "tool created them: the agent, the ServiceAccounts with their tokens and roles, and "
          "their namespaces if nothing else is in them. The command lists these objects first. It "
          "never deletes a workload, or an object that another attachment uses.\n\n"
          "Use it when the control plane is lost, or after a detach with --force. The command does "
          "not contact the control plane. A control plane that still has the Cluster loses its "
          "access to the member. Running the command again is safe, and finishes an interrupted "
          "run.",
      .examples = {{"See what it would delete",
                    "reset edge-1 --cluster-kubeconfig edge-1.yaml --dry-run"},
                   {"Clean a member whose control plane is lost",
                    "reset edge-1 --cluster-kubeconfig edge-1.yaml"},
                   {"Choose one of several control planes that use this name",
                    "reset edge-1 --cluster-kubeconfig edge-1.yaml --control-plane 10.0.0.7:5443"}},
      .flags = {cluster_kubeconfig_flag("The member's kubeconfig (required)"),
                cluster_context_flag(),
                {.name = "control-plane",
                 .help = "The control plane whose objects to delete, if several use NAME; without "
                         "this flag, the error lists the choices",
                 .value_name = "ID",
                 .complete = attachment_completer(&core::FoundAttachment::control_plane)},
                wait_flag("1m", "How long the reset may take"),
                bool_flag("yes", "Do not ask before deleting", 'y'),
                dry_run_flag()},
      .complete = attachment_completer(&core::FoundAttachment::cluster),
      .run = run_reset};
}

}  // namespace commands
