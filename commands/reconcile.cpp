#include "commands/util/controller_flags.hpp"
#include "commands/util/daemon.hpp"
#include "commands/util/options.hpp"
#include "core/api/kinds.hpp"
#include "core/controllers/manager/manager.hpp"
#include "core/controllers/manager/run_once.hpp"
#include "core/controllers/manager/unsupported_features.hpp"
#include "kubeio/base/text.hpp"

namespace commands {
namespace {

std::vector<Flag> reconcile_flags() {
  std::vector<Flag> own = {
      karmada_context_flag(),
      bool_flag("watch", "Keep running, until SIGTERM or SIGINT", 'w'),
      wait_flag("1m", "How long to wait for convergence; not allowed with --watch"),
      dry_run_flag(),
      doctor_interval_flag(),
      bool_flag(
          "allow-unsupported",
          "Run even if the control plane uses features that musterctl does not support, and ignore "
          "those features"),
  };
  return manager_flags(std::move(own));
}

Result<core::Settings> read_reconcile_settings(const Arguments& args) {
  if (args.flag("watch") && (args.flag("dry-run") || args.given("wait"))) {
    return fail_usage(
        "--dry-run and --wait apply to a single pass, and cannot be used with --watch");
  }
  return check_positive(args, {"wait"}).and_then([&] { return read_manager_settings(args); });
}

/// Warns about eviction flags that have no effect, and refuses unsupported feature gates unless
/// `--allow-unsupported` is given.
core::Plan check_gates(const Arguments& args, const core::Settings& settings) {
  core::Plan plan;
  const bool evicts = settings.failover && settings.no_execute_taint_eviction;
  if (!evicts && (settings.no_execute_taint_eviction || settings.failover_eviction_timeout)) {
    plan.notes.push_back({.reason = "nothing will be evicted without both "
                                    "--feature-gates=Failover=true and "
                                    "--enable-no-execute-taint-eviction"});
  }
  if (const auto gates = unsupported_gates(args); !gates.empty()) {
    const std::string cause =
        "musterctl does not support --feature-gates=" + kubeio::join(gates, ",");
    if (args.flag("allow-unsupported")) {
      plan.notes.push_back({.reason = cause + ", and ignores that setting"});
    } else {
      plan.failures.push_back({.kind = ErrorKind::refused,
                               .cause = cause,
                               .next = "remove that setting, or add --allow-unsupported"});
    }
  }
  return plan;
}

/// Checks for unsupported features. Uses a separate driver, so that its cache is freed afterwards.
core::Outcome check(Context& context, core::Progress& progress,
                    const kubeio::Connection& control_plane, const core::Settings& settings) {
  core::Phase phase = core::find_unsupported(context.args.flag("allow-unsupported"));
  phase.reconcile = [reconcile = phase.reconcile, flags = check_gates(context.args, settings)](
                        core::View& view) { return reconcile(view).merge(flags); };
  core::Driver driver(context.loop, context.connect, progress);
  driver.connect(core::k_control_plane, control_plane);
  return driver.run(core::Job{"reconcile", {phase}});
}

Result<Report> watch(Context& context, const kubeio::Connection& control_plane,
                     const core::Settings& settings, const core::ElectionOptions& election) {
  Daemon daemon(context);
  if (const auto listening = daemon.listen(); !listening) {
    return fail(listening.error());
  }
  if (auto checked = check(context, daemon, control_plane, settings); !checked.errors.empty()) {
    return Daemon::ended_by(std::move(checked));
  }
  daemon.driver().connect(core::k_control_plane, control_plane);
  daemon.export_held_evictions();
  daemon.export_diagnosis(control_plane);
  return daemon.run(
      core::start_controller_manager(daemon.driver(), context.loop, settings, election),
      {core::kinds::k_cluster});
}

Report one_pass(Context& context, const kubeio::Connection& control_plane,
                const core::Settings& settings, core::ElectionOptions election) {
  const bool dry_run = context.args.flag("dry-run");
  const auto checked = check(context, context.console.progress(), control_plane, settings);
  if (!checked.errors.empty()) {
    return {.outcome = checked};
  }
  if (dry_run) {
    election.identity.clear();
  }
  const auto start = [&](core::Driver& driver) {
    return core::start_controller_manager(driver, context.loop, settings, election);
  };
  Report report{.outcome = core::run_controllers_once(context.loop, context.connect, control_plane,
                                                      context.console.progress(), start,
                                                      {context.args.duration("wait"), dry_run})};
  auto& outcome = report.outcome;
  outcome.notes.insert(outcome.notes.begin(), checked.notes.begin(), checked.notes.end());
  if (outcome.errors.empty() && outcome.steps.empty()) {
    report.lines.emplace_back("nothing to do");
  } else if (outcome.errors.empty() && !dry_run) {
    report.lines.push_back("converged after " + kubeio::counted(outcome.steps.size(), "write"));
  }
  return report;
}

Result<Report> run_reconcile(Context& context) {
  const auto settings = read_reconcile_settings(context.args);
  const auto election = read_election(context.args);
  const auto control_plane =
      all_ok(settings, election, check_not_negative(context.args, {"doctor-interval"}))
          .and_then([&] { return load_control_plane(context); });
  if (!control_plane) {
    return fail(control_plane.error());
  }
  return context.args.flag("watch")
             ? watch(context, control_plane->connection, *settings, *election)
             : one_pass(context, control_plane->connection, *settings, *election);
}

}  // namespace

Command reconcile_command() {
  return {.name = "reconcile",
          .summary = "Do the work of Karmada's controller-manager and scheduler",
          .description =
              "Updates the status of Clusters, schedules the resource templates that policies "
              "select, and applies the resulting Works to push members.\n\n"
              "It writes only while it holds the Leases of both karmada-controller-manager and "
              "karmada-scheduler, so it never conflicts with them or with another musterctl "
              "replica. With --watch, it waits while another process holds the Leases. Without "
              "--watch, it reconciles until nothing is left to do, and exits.",
          .examples = {{"Run as the control plane's controllers", "reconcile --watch"},
                       {"See what it would change, while Karmada's own controllers still run",
                        "reconcile --dry-run"},
                       {"Fail over from a member that has not been Ready for five minutes",
                        "reconcile --watch --feature-gates=Failover=true "
                        "--enable-no-execute-taint-eviction --failover-eviction-timeout=5m"}},
          .flags = reconcile_flags(),
          .run = run_reconcile};
}

}  // namespace commands
