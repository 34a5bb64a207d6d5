#include "core/operations/reset/reset.hpp"

#include <fmt/core.h>

#include "commands/util/completers.hpp"
#include "commands/util/options.hpp"
#include "commands/util/parallel.hpp"
#include "core/api/names.hpp"
#include "core/operations/reset/inventory.hpp"
#include "kubeio/base/text.hpp"
#include "kubeio/meta/validation.hpp"

namespace commands {
namespace {

using namespace std::chrono_literals;

Result<core::ResetRequest> read_reset_request(const Context& context, core::Driver& driver) {
  const Arguments& args = context.args;
  const std::string& name = args.positional.front();
  if (const auto valid =
          kubeio::check_dns_label("the cluster name", name, core::k_max_cluster_name);
      !valid) {
    return fail(valid.error());
  }
  if (args.text("cluster-kubeconfig").empty()) {
    return fail_usage("--cluster-kubeconfig is required, since reset works on the member alone",
                      "give the member's kubeconfig; --kubeconfig and KUBECONFIG are not read");
  }
  if (args.given("control-plane") && args.text("control-plane").empty()) {
    return fail_usage("--control-plane is empty", "leave it out to see the choices");
  }
  if (args.duration("wait") <= 0s) {
    return fail_usage("--wait must be positive", "try --wait 1m");
  }
  const auto member = load_context(context, name, "cluster-kubeconfig", "cluster-context");
  if (!member) {
    return fail(member.error());
  }
  const core::Site site{name};
  driver.connect(site, member->connection);
  return core::ResetRequest{name, site, args.text("control-plane"), args.duration("wait")};
}

Report run_reset(Context& context) {
  const Arguments& args = context.args;
  core::Driver driver(context.loop, context.connect, context.console.progress());
  const auto request = read_reset_request(context, driver);
  if (!request) {
    return Report::failure(request.error());
  }
  const std::string& name = request->name;
  std::optional<core::ResetState> found;
  const auto survey = [&](core::View& view) { return core::survey_reset(view, *request, found); };
  Report report{
      .outcome = driver.run(core::Job{name,
                                      {{.title = "Finding what " + name + " has on the member",
                                        .decide = survey,
                                        .limit = std::max<kubeio::Duration>(request->wait, 3s)}}})};
  const bool asks = found && found->deletions > 0 && !args.flag("yes") && !args.flag("dry-run") &&
                    context.console.can_ask();
  if (asks && !context.console.confirm(fmt::format(
                  "Delete {} from the member, and end that control plane's access as {}?",
                  kubeio::counted(found->deletions, "object"), name))) {
    report.outcome.errors.push_back(
        {.kind = ErrorKind::refused, .cause = "not confirmed; nothing was changed"});
  }
  if (found && report.outcome.errors.empty()) {
    absorb(report.outcome, driver.run(core::reset_job(*found, request->wait)));
  }
  const bool has_failed = !report.outcome.errors.empty();
  report.fields = kubeio::Object(
      kubeio::Json{{"cluster", name},
                   {"controlPlane", found ? found->holdings.attachment.control_plane : ""},
                   {"result", has_failed ? "failed" : (found ? "reset" : "absent")}});
  if (!has_failed && !found) {
    report.lines.push_back("nothing to remove: the member has no such attachment as " + name);
  } else if (!has_failed && !args.flag("dry-run")) {
    report.lines.push_back(name + " is reset; its workloads are untouched");
  }
  return report;
}

/// Completes `field` of the attachments on the member. Offers nothing until the command line has
/// `--cluster-kubeconfig`.
Completer attachment_words(std::string core::FoundAttachment::*field) {
  return [field](Context& context, const std::string& /*typed*/) {
    Suggestions offered;
    const bool has_name = !context.args.positional.empty();
    if (context.args.text("cluster-kubeconfig").empty() ||
        (has_name && field == &core::FoundAttachment::cluster)) {
      return offered;
    }
    const auto member = load_context(context, "member", "cluster-kubeconfig", "cluster-context");
    // Skip OIDC users: if completion timed out during a token refresh, the refresh token could be
    // lost.
    if (!member || member->connection.oidc) {
      return offered;
    }
    core::Driver driver(context.loop, context.connect, context.console.progress());
    const core::Site site{"member"};
    driver.connect(site, member->connection);
    const auto look = [&](core::View& view) {
      if (const auto inventory = core::read_inventory(view, site); inventory.is_present()) {
        for (const core::FoundAttachment& one : inventory->attachments) {
          if ((!has_name || one.cluster == context.args.positional.front()) &&
              !kubeio::contains(offered.words, one.*field)) {
            offered.words.push_back(one.*field);
          }
        }
      }
      return core::Plan();
    };
    static_cast<void>(driver.run(core::Job{"tab", {{.decide = look, .limit = 700ms}}}));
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
      .summary = "Remove an agent and credentials from a member, without its control plane",
      .description =
          "Deletes what the attachment as NAME has on the member, whichever tool made it: the "
          "agent, the accounts, their tokens and roles, and their namespaces if nothing else is in "
          "them. It lists them first. It never deletes a workload, or what another attachment "
          "uses.\n\n"
          "Use it when the control plane is lost, or after a detach with --force. It does not "
          "contact the control plane: one that still has the member loses its access. Running it "
          "again is safe, and finishes a run that was interrupted.",
      .examples = {{"See what it would delete",
                    "reset edge-1 --cluster-kubeconfig edge-1.yaml --dry-run"},
                   {"Clean a member whose control plane is lost",
                    "reset edge-1 --cluster-kubeconfig edge-1.yaml"},
                   {"Choose among control planes that use the name",
                    "reset edge-1 --cluster-kubeconfig edge-1.yaml --control-plane 10.0.0.7:5443"}},
      .flags = {{.name = "cluster-kubeconfig",
                 .help = "The member's kubeconfig (required)",
                 .value_name = "FILE"},
                {.name = "cluster-context",
                 .help = "The member's context in it (default: the current one)",
                 .value_name = "NAME",
                 .complete = contexts_of("cluster-kubeconfig")},
                {.name = "control-plane",
                 .help = "Which attachment, where several control planes use NAME; the refusal "
                         "lists the choices",
                 .value_name = "ID",
                 .complete = attachment_words(&core::FoundAttachment::control_plane)},
                {.name = "wait",
                 .type = Flag::Type::duration,
                 .fallback = "1m",
                 .help = "How long it may take"},
                {.name = "yes",
                 .type = Flag::Type::boolean,
                 .help = "Do not ask before deleting",
                 .shorthand = 'y'},
                dry_run_flag()},
      .complete = attachment_words(&core::FoundAttachment::cluster),
      .run = run_reset};
}

}  // namespace commands
