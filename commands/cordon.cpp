#include <fmt/core.h>

#include "commands/util/completers.hpp"
#include "commands/util/member_reports.hpp"
#include "commands/util/member_selection.hpp"
#include "commands/util/options.hpp"
#include "core/controllers/cluster/taint.hpp"

namespace commands {
namespace {

struct CordonTarget {
  std::string name;
  bool changes = false;
};

core::Job cordon_job(CordonTarget& target, bool cordoned) {
  // Detect a change from the plan and not from the outcome, because a write whose response was lost
  // is missing from the outcome's steps.
  core::Phase phase = core::cordon_phase(target.name, cordoned);
  phase.reconcile = [&target, reconcile = phase.reconcile](core::View& view) {
    core::Plan plan = reconcile(view);
    target.changes = target.changes || !plan.steps.empty();
    return plan;
  };
  return {target.name, {phase}};
}

MemberReport report_cordon(const Arguments& args, const CordonTarget& target, bool cordoned,
                           core::Outcome outcome) {
  const auto& [name, changes] = target;
  const char* state = cordoned ? "cordoned" : "uncordoned";
  Report report{.outcome = std::move(outcome)};
  const bool is_done = report.outcome.errors.empty();
  if (is_done && !(changes && args.flag("dry-run"))) {
    report.lines.push_back(fmt::format("{} cluster {}{}", name, changes ? "" : "already ", state));
  }
  report.fields = kubeio::Object(kubeio::Json{{"cluster", name}, {"changed", is_done && changes}});
  return {name, state, std::move(report)};
}

Result<Report> run_cordon(Context& context, bool cordoned) {
  const auto names = check_member_selection(context.args, cordoned ? "cordon" : "uncordon")
                         .and_then([&] { return connect_control_plane(context); })
                         .and_then([&](const auto&) { return selected_members(context); });
  if (!names) {
    return fail(names.error());
  }
  std::vector<CordonTarget> targets;
  for (const std::string& name : *names) {
    targets.push_back({name});
  }
  std::vector<core::Outcome> outcomes(targets.size());
  run_for_each(context.driver(), outcomes,
               [&](std::size_t i) { return cordon_job(targets[i], cordoned); });
  std::vector<MemberReport> members;
  for (std::size_t i = 0; i < targets.size(); ++i) {
    members.push_back(report_cordon(context.args, targets[i], cordoned, std::move(outcomes[i])));
  }
  return names_one_member(context.args) ? members.front().report : combine_member_reports(members);
}

}  // namespace

Command cordon_command() {
  return {.name = "cordon",
          .arguments = "[NAME...]",
          .max_arguments = k_any_number,
          .summary = "Mark members as unschedulable",
          .description =
              "Adds the taint cluster.karmada.io/unschedulable:NoSchedule to the Cluster, so that "
              "no new workload is scheduled to it. Existing workloads stay and still receive "
              "updates. To move them, use `drain`.",
          .examples = {{"Before maintenance", "cordon edge-1"},
                       {"Every member that has a label", "cordon -l region=eu"}},
          .flags = {selector_flag("Cordon"), karmada_context_flag(), dry_run_flag()},
          .complete = member_names(),
          .run = [](Context& context) { return run_cordon(context, true); }};
}

Command uncordon_command() {
  return {.name = "uncordon",
          .arguments = "[NAME...]",
          .max_arguments = k_any_number,
          .summary = "Mark members as schedulable again",
          .description =
              "Removes the taint that `cordon` and `drain` add. A workload that is duplicated to "
              "every cluster that its policy selects returns to the member. Replicas that were "
              "divided among other clusters stay there.",
          .examples = {{"After maintenance", "uncordon edge-1"},
                       {"Several members", "uncordon edge-1 edge-2"}},
          .flags = {selector_flag("Uncordon"), karmada_context_flag(), dry_run_flag()},
          .complete = member_names(),
          .run = [](Context& context) { return run_cordon(context, false); }};
}

}  // namespace commands
