#include "core/operations/guard/guard.hpp"

#include "commands/util/controller_flags.hpp"
#include "commands/util/daemon.hpp"
#include "commands/util/guard_pass.hpp"
#include "commands/util/guard_webhook.hpp"
#include "commands/util/options.hpp"
#include "core/api/kinds.hpp"

namespace commands {
namespace {

Result<Report> keep_guarding(Context& context) {
  if (context.args.given("wait")) {
    return fail_usage("--wait needs --release", "leave it out: guard runs until it is stopped");
  }
  auto election = read_election(context.args);
  const auto control_plane =
      all_ok(election, check_not_negative(context.args, {"doctor-interval"})).and_then([&] {
        return load_control_plane(context);
      });
  if (!control_plane) {
    return fail(control_plane.error());
  }
  const bool dry_run = context.args.flag("dry-run");
  if (dry_run) {
    // The overlay of a dry run would not follow the control plane after its first list.
    context.connect = context.connect_without_overlay;
    election->identity.clear();
  }
  Daemon daemon(context);
  if (const auto listening = daemon.listen(); !listening) {
    return fail(listening.error());
  }
  daemon.driver().connect(core::k_control_plane, control_plane->connection);
  GuardWebhook webhook(context, daemon);
  if (const auto serving = dry_run ? Result<>() : webhook.start(control_plane->connection);
      !serving) {
    return fail(serving.error());
  }
  daemon.export_held_evictions();
  daemon.export_diagnosis(control_plane->connection);
  const core::GuardOptions options{.only_reports = dry_run,
                                   .is_webhook_in_use = [&] { return webhook.is_in_use(); }};
  return daemon.run(core::start_guard(daemon.driver(), context.loop, *election, options),
                    {core::kinds::k_cluster});
}

Result<Report> run_guard(Context& context) {
  return context.args.flag("release") ? run_guard_pass(context, core::GuardMode::release)
                                      : keep_guarding(context);
}

}  // namespace

Command guard_command() {
  return {
      .name = "guard",
      .summary = "Keep Karmada's failover from deleting what is still wanted",
      .description =
          "Runs beside the unmodified karmada-controller-manager and karmada-scheduler, until "
          "SIGTERM or SIGINT. Karmada still evicts and schedules. The command holds back the "
          "deletion of each old copy until its whole application is healthy elsewhere, and never "
          "lets a volume go without an opt-in. If a member returns and nothing healthy has "
          "replaced "
          "its objects, the command puts the member back, and the objects keep their UIDs.\n\n"
          "Karmada never ends a hold. If you stop running guard for good, run it once more with "
          "--release.",
      .examples = {{"Guard the control plane", "guard"},
                   {"Only log what it would write", "guard --dry-run"},
                   {"End its holds, after it has been stopped for good", "guard --release"}},
      .flags = daemon_flags(
          {karmada_context_flag(),
           bool_flag("release", "End every hold that can be ended without a loss, and exit"),
           wait_flag("1m", "How long --release may take"), dry_run_flag(), doctor_interval_flag(),
           webhook_address_flag()}),
      .run = run_guard};
}

}  // namespace commands
