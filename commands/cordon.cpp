#include <fmt/core.h>

#include "commands/util/completers.hpp"
#include "commands/util/options.hpp"
#include "core/controllers/cluster/taint.hpp"

namespace commands {
namespace {

Result<Report> run_cordon(Context& context, bool cordoned) {
  const std::string& name = context.args.positional.front();
  const auto control_plane =
      check_cluster_name(name).and_then([&] { return connect_control_plane(context); });
  if (!control_plane) {
    return fail(control_plane.error());
  }
  // Detect a change from the plan and not from the outcome, because a write whose response was lost
  // is missing from the outcome's steps.
  bool changes = false;
  core::Phase phase = core::cordon_phase(name, cordoned);
  phase.reconcile = [&changes, reconcile = phase.reconcile](core::View& view) {
    core::Plan plan = reconcile(view);
    changes = changes || !plan.steps.empty();
    return plan;
  };
  Report report{.outcome = context.driver().run(core::Job{name, {phase}})};
  const bool is_done = report.outcome.errors.empty();
  if (is_done && !(changes && context.args.flag("dry-run"))) {
    report.lines.push_back(fmt::format("{} cluster {}{}", name, changes ? "" : "already ",
                                       cordoned ? "cordoned" : "uncordoned"));
  }
  report.fields = kubeio::Object(kubeio::Json{{"cluster", name}, {"changed", is_done && changes}});
  return report;
}

}  // namespace

Command cordon_command() {
  return {.name = "cordon",
          .arguments = "NAME",
          .min_arguments = 1,
          .max_arguments = 1,
          .summary = "Mark a member as unschedulable",
          .description =
              "Adds the taint cluster.karmada.io/unschedulable:NoSchedule to the Cluster, so that "
              "no new workload is scheduled to it. Existing workloads stay and still receive "
              "updates. To move them, use `drain`.",
          .examples = {{"Before maintenance", "cordon edge-1"}},
          .flags = {karmada_context_flag(), dry_run_flag()},
          .complete = member_names(),
          .run = [](Context& context) { return run_cordon(context, true); }};
}

Command uncordon_command() {
  return {.name = "uncordon",
          .arguments = "NAME",
          .min_arguments = 1,
          .max_arguments = 1,
          .summary = "Mark a member as schedulable again",
          .description =
              "Removes the taint that `cordon` and `drain` add. A workload that is duplicated to "
              "every cluster that its policy selects returns to the member. Replicas that were "
              "divided among other clusters stay there.",
          .examples = {{"After maintenance", "uncordon edge-1"}},
          .flags = {karmada_context_flag(), dry_run_flag()},
          .complete = member_names(),
          .run = [](Context& context) { return run_cordon(context, false); }};
}

}  // namespace commands
