#include "core/operations/rescue/rescue.hpp"

#include <fmt/core.h>

#include "commands/printers/table.hpp"
#include "commands/util/completers.hpp"
#include "commands/util/guard_pass.hpp"
#include "commands/util/options.hpp"
#include "core/helper/hints.hpp"
#include "kubeio/base/text.hpp"

namespace commands {
namespace {

const char* rescue_result_name(const core::RescueEntry& entry) {
  switch (entry.result) {
    case core::RescueResult::unfinished:
      return "unfinished";
    case core::RescueResult::saved:
      return "rescued";
    case core::RescueResult::uncertain:
      return "uncertain";
    case core::RescueResult::recreated:
      return "recreated";
    case core::RescueResult::left:
      break;
  }
  switch (entry.found.verdict) {
    case core::RescueVerdict::blocked:
      return "blocked";
    case core::RescueVerdict::held:
      return "held";
    case core::RescueVerdict::replacing:
      return "replacing";
    case core::RescueVerdict::replaced:
      return "replaced";
    case core::RescueVerdict::unwanted:
      return "unwanted";
    case core::RescueVerdict::wanted:
    case core::RescueVerdict::unknown:
      break;
  }
  return "unknown";
}

/// Adds a warning for the results that need more explanation than the table gives.
void add_rescue_warning(const core::RescueRequest& request, const core::RescueEntry& entry,
                        Context& context, Report& report) {
  core::Note note{.cluster = request.name, .object = entry.found.object};
  if (entry.result == core::RescueResult::uncertain) {
    note.reason =
        "the member is Ready, so this object may have been deleted before the rescue; if so, it is "
        "created again";
  } else if (entry.result == core::RescueResult::recreated) {
    note.reason = "this object had already been deleted, and is created again with a new UID";
  } else if (entry.found.verdict == core::RescueVerdict::replacing && entry.found.is_held) {
    note.reason = "this copy is kept beside its replacement, since " + entry.found.reason;
    note.next = "to keep only one of the two, run again once the member is Ready: " +
                core::hints::musterctl({"rescue", request.name});
  } else {
    return;
  }
  context.console.progress().noted(request.name, note);
  report.outcome.notes.push_back(std::move(note));
}

void describe_rescue(const core::RescueRequest& request, const core::RescueSummary& summary,
                     Context& context, Report& report) {
  auto objects = kubeio::Json::array();
  std::vector<Row> rows{{"OBJECT", "RESULT", "REASON"}};
  std::size_t saved = 0;
  for (const auto& [object, entry] : summary.entries) {
    const core::RescueCase& found = entry.found;
    rows.push_back({object, rescue_result_name(entry), found.reason});
    objects.push_back(kubeio::StringMap{{"object", object},
                                        {"binding", found.binding ? describe(*found.binding) : ""},
                                        {"danger", found.danger},
                                        {"result", rescue_result_name(entry)},
                                        {"reason", found.reason}});
    saved += entry.result == core::RescueResult::saved ? 1 : 0;
    add_rescue_warning(request, entry, context, report);
  }
  report.fields = kubeio::Object(
      kubeio::Json{{"cluster", request.name}, {"rescued", saved}, {"objects", objects}});
  if (!summary.entries.empty()) {
    report.lines = Table().lines(std::move(rows));
  }
  if (saved > 0) {
    report.lines.push_back(fmt::format("{} {} on {}",
                                       context.args.flag("dry-run") ? "would rescue" : "rescued",
                                       kubeio::counted(saved, "object"), request.name));
  } else if (report.outcome.errors.empty() && report.outcome.steps.empty()) {
    report.lines.push_back("nothing to rescue on " + request.name);
  }
}

Result<Report> run_rescue(Context& context) {
  const Arguments& args = context.args;
  if (args.flag("all") != args.positional.empty()) {
    return fail_usage(args.flag("all") ? "--all cannot be used with a NAME"
                                       : "name a member, or give --all");
  }
  if (args.flag("all")) {
    return args.flag("take-back") ? fail_usage("--take-back needs a NAME, and not --all")
                                  : run_guard_pass(context, core::GuardMode::once);
  }
  const core::RescueRequest request{.name = args.positional.front(),
                                    .options = {.take_back = args.flag("take-back")},
                                    .wait = args.duration("wait")};
  const auto control_plane =
      all_ok(check_cluster_name(request.name), check_positive(args, {"wait"})).and_then([&] {
        return connect_control_plane(context);
      });
  if (!control_plane) {
    return fail(control_plane.error());
  }
  core::RescueSummary summary;
  Report report{.outcome = context.driver().run(core::rescue_job(request, summary))};
  describe_rescue(request, summary, context, report);
  return report;
}

}  // namespace

Command rescue_command() {
  return {
      .name = "rescue",
      .arguments = "[NAME]",
      .max_arguments = 1,
      .summary = "Cancel pending deletions on a member after an outage",
      .description =
          "Saves the objects that are about to be deleted from a member but are still wanted "
          "there. Run it while the member is still unreachable, or after its return while an "
          "eviction is pending.\n\n"
          "An object is still wanted if its resource template exists, its policy selects the "
          "member, and no replacement runs elsewhere. The command puts the member back into the "
          "object's binding and restores its Work. The object keeps its UID, and later updates and "
          "deletions are propagated as usual. An object that holds data, or whose replacement is "
          "not known to be healthy, is kept in addition to the replacement.\n\n"
          "The command writes only to the control plane. If a NoExecute taint would evict an "
          "object again, the command leaves that object alone and prints how to remove the "
          "taint.\n\n"
          "With --all, the command does once, for every member, what guard does all the time. No "
          "taint has to be removed then. Run it during the outage to hold every copy, and again "
          "afterwards to end the holds.",
      .examples = {{"See which objects are about to be deleted, and what would be written",
                    "rescue edge-1 --dry-run"},
                   {"Save those objects before the member returns", "rescue edge-1"},
                   {"Hold every copy that Karmada is evicting, and end the holds that can be ended",
                    "rescue --all"}},
      .flags =
          {
              karmada_context_flag(),
              bool_flag("all", "Rescue every member, whether or not it is tainted"),
              bool_flag("take-back",
                        "Remove replacements that have started but are not healthy, even while "
                        "the member is still unreachable"),
              wait_flag("1m", "How long the rescue may take"),
              dry_run_flag(),
          },
      .complete = member_names(),
      .run = run_rescue};
}

}  // namespace commands
