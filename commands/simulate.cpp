#include <set>

#include <fmt/core.h>

#include "commands/printers/outage_printer.hpp"
#include "commands/util/completers.hpp"
#include "commands/util/controller_flags.hpp"
#include "commands/util/options.hpp"
#include "core/helper/hints.hpp"
#include "core/operations/simulate/outage.hpp"
#include "kubeio/base/text.hpp"

namespace commands {
namespace {

using namespace std::chrono_literals;

constexpr kubeio::Duration k_longest_outage = 24h * 30;

/// Accepts all of `manager_flags`, so that karmada-controller-manager's command line can be pasted.
/// The flags that do not affect a simulation are hidden.
std::vector<Flag> simulate_flags() {
  std::vector<Flag> own = {
      karmada_context_flag(),
      {"for", Flag::Type::duration, "15m", "How long the outage lasts"},
      {"startup", Flag::Type::duration, "30s", "How long a new copy takes to become healthy"},
      bool_flag("all", "List every object, instead of the first few for each event"),
      wait_flag("1m", "How long reading the control plane may take")};
  std::vector<Flag> flags = manager_flags(std::move(own));
  for (Flag& flag : flags) {
    flag.hidden = flag.hidden || flag.name.starts_with("leader-elect") ||
                  flag.name.ends_with("-bind-address") ||
                  kubeio::contains({"enable-cluster-resource-modeling", "cluster-monitor-period",
                                    "cluster-startup-grace-period"},
                                   flag.name);
  }
  return flags;
}

Result<core::Outage> read_outage(const Arguments& args) {
  const std::set<std::string> names(args.positional.begin(), args.positional.end());
  const core::Outage outage{
      {names.begin(), names.end()}, args.duration("for"), args.duration("startup")};
  auto checked =
      all_ok(check_positive(args, {"for", "wait"}), check_not_negative(args, {"startup"}));
  for (const std::string& name : names) {
    checked = all_ok(checked, check_cluster_name(name));
  }
  if (checked && outage.length > k_longest_outage) {
    return fail_usage("--for must not exceed 720h");
  }
  return checked.map([&] { return outage; });
}

/// Uses a separate driver, so that its cache is freed before the forecasts.
core::Outcome read_live_state(Context& context, const kubeio::Connection& control_plane,
                              const core::Outage& outage, core::OutageSnapshot& snapshot) {
  core::Driver driver(context.loop, context.connect, context.console.progress());
  driver.connect(core::k_control_plane, control_plane);
  const auto read = [&](core::View& view) {
    return core::take_outage_snapshot(view, outage.members, snapshot);
  };
  core::Outcome outcome = driver.run(core::Job{"simulate",
                                               {{.title = "Reading the control plane",
                                                 .reconcile = read,
                                                 .limit = context.args.duration("wait")}}});
  if (!outcome.errors.empty()) {
    return outcome;
  }
  for (const std::string& name : outage.members) {
    if (core::find_cluster(snapshot.fleet, name) == nullptr) {
      outcome.errors.push_back({.cluster = name,
                                .cause = "the control plane has no Cluster of this name",
                                .next = core::hints::musterctl({"get", "clusters"})});
    }
  }
  return outcome;
}

Result<Report> report_forecasts(const Arguments& args, const core::OutageSnapshot& snapshot,
                                const core::Outage& outage, const core::Settings& settings) {
  const auto stock = core::forecast_outage(snapshot, outage, core::stock_settings(settings));
  const auto ours = core::forecast_outage(snapshot, outage, settings);
  core::Outage guarded_outage = outage;
  guarded_outage.has_guard = true;
  const auto guarded =
      core::forecast_outage(snapshot, guarded_outage, core::stock_settings(settings));
  if (const auto all = all_ok(stock, guarded, ours); !all) {
    return fail(all.error());
  }
  Report report{.lines = forecast_lines({{"STOCK KARMADA", "stock Karmada", *stock},
                                         {"KARMADA WITH GUARD", "Karmada with guard", *guarded},
                                         {"MUSTERCTL", "musterctl", *ours}},
                                        args.flag("all"))};
  auto unknown = kubeio::Json::array();
  for (const auto& [object, subject] : snapshot.templates) {
    if (subject.is_affected && !subject.obstacle.empty()) {
      if (unknown.empty()) {
        report.lines.insert(report.lines.end(), {"", "Unknown, and left out of every timeline:"});
      }
      unknown.push_back(kubeio::StringMap{{"object", object}, {"reason", subject.obstacle}});
      report.lines.push_back(fmt::format("? {}: {}", object, subject.obstacle));
    }
  }
  auto assumptions = core::outage_assumptions(snapshot, outage, settings);
  if (const auto gates = unsupported_gates(args); !gates.empty()) {
    assumptions.push_back(
        fmt::format("--feature-gates={} makes no difference.", kubeio::join(gates, ",")));
  }
  report.lines.insert(report.lines.end(), {"", "Assumed:"});
  for (const std::string& assumption : assumptions) {
    report.lines.push_back("- " + assumption);
  }
  report.fields = kubeio::Object(kubeio::Json{{"clusters", outage.members},
                                              {"seconds", outage.length / 1s},
                                              {"stock", forecast_json(*stock)},
                                              {"guard", forecast_json(*guarded)},
                                              {"core", forecast_json(*ours)},
                                              {"unknown", unknown},
                                              {"assumptions", assumptions}});
  return report;
}

Result<Report> run_simulate_outage(Context& context) {
  const auto outage = read_outage(context.args);
  const auto settings = read_manager_settings(context.args);
  const auto control_plane =
      all_ok(outage, settings).and_then([&] { return load_control_plane(context); });
  if (!control_plane) {
    return fail(control_plane.error());
  }
  core::OutageSnapshot snapshot;
  if (auto read = read_live_state(context, control_plane->connection, *outage, snapshot);
      !read.errors.empty()) {
    return Report{.outcome = std::move(read)};
  }
  return report_forecasts(context.args, snapshot, *outage, *settings);
}

}  // namespace

Command simulate_outage_command() {
  return {
      .name = "simulate outage",
      .arguments = "NAME...",
      .min_arguments = 1,
      .max_arguments = k_any_number,
      .summary = "Compare how Karmada and musterctl would handle an outage",
      .description =
          "Copies the control plane's objects into memory, and simulates an outage of the named "
          "members. It prints three timelines of taints, evictions, moves, deletions and "
          "re-creations: for Karmada's controllers, for those with guard, and for musterctl's. "
          "Deleted objects "
          "that cannot be re-created without harm are flagged. The command writes nothing. On "
          "a member that it can reach, it only looks for volumes.\n\n"
          "The flags of karmada-controller-manager cannot be read from the control plane, so pass "
          "the flags that yours runs with. The output ends with the simulation's assumptions.",
      .examples = {{"With Karmada's default flags", "simulate outage edge-1 --for 15m"},
                   {"With failover on",
                    "simulate outage edge-1 edge-2 --for 1h --feature-gates=Failover=true "
                    "--enable-no-execute-taint-eviction"}},
      .flags = simulate_flags(),
      .complete = member_names(),
      .run = run_simulate_outage};
}

}  // namespace commands
