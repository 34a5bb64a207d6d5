#include "core/operations/drain/drain.hpp"

#include <fmt/core.h>

#include "commands/util/completers.hpp"
#include "commands/util/drain_report.hpp"
#include "commands/util/drain_together.hpp"
#include "commands/util/member_reports.hpp"
#include "commands/util/member_selection.hpp"
#include "commands/util/options.hpp"
#include "core/operations/rescue/cancel_drain.hpp"

namespace commands {
namespace {

/// Reads the options that apply to every member.
Result<core::DrainRequest> read_drain_request(const Arguments& args) {
  const core::DrainRequest request{.wait = args.duration("wait"),
                                   .deletes_volumes = args.flag("delete-volumes"),
                                   .allows_downtime = args.flag("allow-downtime"),
                                   .assumes_health = args.flag("assume-healthy"),
                                   .dry_run = args.flag("dry-run")};
  if (request.wait < kubeio::Duration::zero()) {
    return fail_usage("--wait must not be negative",
                      "use --wait=0 to start the moves without waiting for them");
  }
  for (const char* flag : {"delete-volumes", "allow-downtime", "assume-healthy"}) {
    if (args.flag("cancel") && args.flag(flag)) {
      return fail_usage(
          fmt::format("--cancel moves nothing off the member, so --{} does not apply", flag),
          "give one of the two");
    }
  }
  return check_member_selection(args, "drain").map([&] { return request; });
}

Result<Report> run_drain(Context& context) {
  auto request = read_drain_request(context.args);
  const auto control_plane = request ? connect_control_plane(context) : fail(request.error());
  const auto names = control_plane ? selected_members(context) : fail(control_plane.error());
  if (!names) {
    return fail(names.error());
  }
  core::Driver& driver = context.driver();
  const bool cancels = context.args.flag("cancel");
  if (!names_one_member(context.args)) {
    return cancels ? cancel_drains_together(driver, *request, *names)
                   : drain_together(driver, *request, *names);
  }
  request->name = *names->begin();
  if (cancels) {
    core::RescueSummary summary;
    core::Outcome outcome = driver.run(core::cancel_drain_job(*request, summary));
    return report_cancelled_drain(*request, summary, std::move(outcome));
  }
  core::DrainSummary summary;
  core::Outcome outcome = driver.run(core::drain_job(*request, summary));
  return report_drain(*request, summary, std::move(outcome));
}

}  // namespace

Command drain_command() {
  return {
      .name = "drain",
      .arguments = "[NAME...]",
      .max_arguments = k_any_number,
      .summary = "Move members' workloads to other members without downtime",
      .description =
          "Cordons the member, and moves each workload to the clusters that the scheduler would "
          "choose without that member. An application moves as a whole: its old copies are deleted "
          "only after all the new copies are healthy, the Ingress first and the Secrets last. The "
          "Failover feature gate is not needed.\n\n"
          "A workload stays if no other cluster can take it, or if it has a volume. The command "
          "names each such workload and exits with 1. A finished Job also stays, so that it does "
          "not run again.\n\n"
          "Members that are drained together are all cordoned first. None of them is a destination "
          "for another, and a copy on one does not count as the replacement of a copy on "
          "another.\n\n"
          "If the drain is interrupted or times out, the remaining old copies stay until you run "
          "the drain again or cancel it.",
      .examples = {{"See what would move, and what would stay", "drain edge-1 --dry-run"},
                   {"Empty a member before it is detached", "drain edge-1"},
                   {"Empty a region, without moving workloads within it", "drain -l region=eu"},
                   {"Also move workloads with volumes, after you have copied their data",
                    "drain edge-1 --delete-volumes"},
                   {"Cancel a drain that has not finished", "drain edge-1 --cancel"}},
      .flags =
          {selector_flag("Drain"), karmada_context_flag(),
           wait_flag("10m", "How long to wait for the moves; 0 only starts them"),
           bool_flag(
               "delete-volumes",
               "Also move workloads that have volumes, and delete the old PersistentVolumeClaims, "
               "PersistentVolumes, Namespaces and CRDs with their data"),
           bool_flag("allow-downtime",
                     "Also move workloads with purgeMode Directly, which are stopped before their "
                     "replacements start"),
           bool_flag("assume-healthy",
                     "Treat a new copy as healthy once it is applied, if no resource interpreter "
                     "can assess its health"),
           bool_flag(
               "cancel",
               "Uncordon the member, and restore every application that has not finished moving"),
           dry_run_flag()},
      .complete = member_names(),
      .run = run_drain};
}

}  // namespace commands
