#include "core/operations/attach/invite.hpp"

#include "commands/util/agent_fields.hpp"
#include "commands/util/agent_options.hpp"
#include "commands/util/attach_options.hpp"
#include "commands/util/completers.hpp"
#include "commands/util/invitation_folder.hpp"
#include "commands/util/options.hpp"
#include "kubeio/base/text.hpp"

namespace commands {
namespace {

Result<core::InviteRequest> read_invite_request(const Arguments& args) {
  core::InviteRequest request;
  request.cluster_options =
      read_member_options(args, args.positional.front(), core::SyncMode::pull);
  request.kubectl_image = args.text("kubectl-image");
  request.renews = args.flag("renew");
  request.updates_cluster = args.flag("update-cluster");
  request.wait = args.duration("wait");
  if (args.given("output-dir") && args.text("output-dir").empty()) {
    return fail_usage("--output-dir is empty", "leave it out to print the manifests");
  }
  return all_ok(read_agent_flags(args, request), check_positive(args, {"wait"}),
                request.kubectl_image.empty()
                    ? Result<>()
                    : check_image("--kubectl-image", request.kubectl_image))
      .map([&] { return request; });
}

/// Moves the notes that a report would print on stdout to stderr.
void keep_notes_off_stdout(Context& context, std::vector<core::Note>& notes) {
  for (core::Note& note : notes) {
    if (note.kind == core::Note::Kind::remains || note.kind == core::Note::Kind::kept) {
      context.console.say("warning: " + note.cluster + ": " + note.object + ": " + note.reason);
    }
  }
  std::erase_if(notes,
                [](const core::Note& note) { return note.kind != core::Note::Kind::warning; });
}

/// Says on stderr what the user has got, since stdout may be a pipe.
void describe_invitation(Context& context, const core::Invitation& invitation) {
  const std::string& name = invitation.attachment.cluster;
  const core::InvitationRecord& record = invitation.record;
  if (invitation.secret && record.expires) {
    context.console.say("The agent of " + name + " will connect to " + record.server +
                        ". Its Secret holds a private key, whose certificate expires at " +
                        kubeio::format_time(*record.expires) + ".");
  } else if (!invitation.secret) {
    context.console.say("The agent's Secret is left out, since " +
                        (invitation.is_attached ? name + " is attached already"
                                                : std::string("an earlier run has written it")) +
                        ". For a Secret with a new certificate, add --renew.");
  }
}

/// Prints the manifests or writes them to the folder, and fills in the report's fields.
void deliver_invitation(Context& context, const kubeio::Connection& control_plane,
                        core::Invitation invitation, Report& report) {
  const std::string& folder = context.args.text("output-dir");
  const bool is_dry_run = context.args.flag("dry-run");
  const auto& expires = invitation.record.expires;
  kubeio::Json fields = {{"cluster", invitation.attachment.cluster},
                         {"attached", invitation.is_attached},
                         {"image", invitation.image},
                         {"server", invitation.record.server},
                         {"newCertificate", invitation.has_new_certificate},
                         {"expires", expires && !is_dry_run ? kubeio::format_time(*expires) : ""}};
  if (!folder.empty()) {
    const auto paths = write_invitation_folder(context, folder, invitation, report.outcome);
    fields["files"] = paths;
    report.lines = written_lines(context.args, paths);
  } else if (is_dry_run) {
    report.lines.emplace_back("would print the agent's manifests, with the image " +
                              invitation.image + (invitation.secret ? ", and its Secret" : ""));
    invitation.secret.reset();
    fields["manifests"] = invitation_text(invitation);
  } else {
    fields["manifests"] = invitation_text(invitation);
    report.lines.emplace_back(kubeio::trim(kubeio::text_at(fields, "manifests")));
    report.has_private_key = invitation.secret.has_value();
    // The context has ended by the time that the report is printed.
    report.undo_if_unprinted = [&loop = context.loop, connect = context.connect, control_plane,
                                job = core::undo_invite_job(invitation, report.outcome.steps)] {
      core::Progress silent;
      core::Driver driver(loop, connect, silent);
      driver.connect(core::k_control_plane, control_plane);
      return driver.run(job).errors;
    };
  }
  if (!is_dry_run && report.outcome.errors.empty()) {
    describe_invitation(context, invitation);
  }
  report.fields = kubeio::Object(std::move(fields));
}

Result<Report> run_invite(Context& context) {
  const Arguments& args = context.args;
  auto request = read_invite_request(args);
  if (!request) {
    return fail(request.error());
  }
  if (auto errors = core::validate(request->cluster_options); !errors.empty()) {
    return Report{.outcome = {.errors = std::move(errors)}};
  }
  const std::string& folder = args.text("output-dir");
  const auto earlier = folder.empty()
                           ? core::EarlierManifests()
                           : read_invitation_folder(folder, request->cluster_options.name);
  const auto control_plane = all_ok(core::new_agent_deployment(*request), earlier).and_then([&] {
    return connect_control_plane(context);
  });
  if (!control_plane) {
    return fail(control_plane.error());
  }
  request->earlier = *earlier;
  request->control_plane = control_plane->connection;
  core::Invitation invitation;
  auto job = core::invite_job(*request, invitation);
  if (!job) {
    return fail(job.error());
  }
  Report report{.outcome = context.driver().run(std::move(*job))};
  if (report.outcome.errors.empty()) {
    deliver_invitation(context, request->control_plane, invitation, report);
  }
  if (folder.empty() && args.text("output") != "json") {
    keep_notes_off_stdout(context, report.outcome.notes);
  }
  return report;
}

}  // namespace

Command invite_command() {
  Flag endpoint = cluster_api_endpoint_flag();
  endpoint.help =
      "The member's API server address, if the control plane can reach it; the cluster proxy "
      "needs it";
  return {
      .name = "invite",
      .arguments = "NAME",
      .min_arguments = 1,
      .max_arguments = 1,
      .summary = "Print the manifests that attach a pull member, without access to it",
      .description =
          "Creates one agent's roles and certificate on the control plane, and prints the "
          "manifests to apply on the member with kubectl, Argo CD or Flux. No bootstrap token is "
          "involved, so the member's owner gets only that agent's permissions. The Cluster appears "
          "when the agent starts.\n\n"
          "The manifests include a Secret with the agent's private key. --output-dir writes a "
          "kustomization, with that Secret in a file of its own to be encrypted.\n\n"
          "To change the agent's settings, run the command again with all of them. Once the member "
          "is attached, or the folder has had its Secret, no certificate is issued without "
          "--renew. "
          "`unregister` withdraws an invitation.",
      .examples = {{"Write the manifests, for the member's owner to apply",
                    "invite edge-3 --label tier=edge > edge-3-agent.yaml"},
                   {"Write a kustomization, for git", "invite edge-3 --output-dir clusters/edge-3"},
                   {"Replace a certificate that has expired",
                    "invite edge-3 --output-dir clusters/edge-3 --renew"}},
      .flags = with_agent_flags(member_flags(
          {karmada_context_flag(),
           {.name = "output-dir",
            .help = "Write a kustomization to this folder instead of printing the manifests",
            .value_name = "DIR"},
           bool_flag(
               "renew",
               "Issue a new certificate even if the member is attached, or the folder has had "
               "its Secret"),
           update_cluster_flag(),
           {.name = "control-plane-endpoint",
            .help = "The control plane's address, as the member reaches it (default: the address "
                    "in your kubeconfig, or else in cluster-info)",
            .value_name = "URL"},
           {.name = "kubectl-image",
            .default_value = core::k_default_kubectl_image,
            .help = "The image of the Job that gives the Cluster its labels; empty for no Job",
            .value_name = "IMAGE"},
           endpoint,
           wait_flag("1m", "How long to wait for the certificate"),
           dry_run_flag()})),
      .complete = member_names(core::SyncMode::pull),
      .run = run_invite};
}

}  // namespace commands
