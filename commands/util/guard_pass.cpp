#include "commands/util/guard_pass.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "commands/util/options.hpp"
#include "core/helper/hints.hpp"
#include "core/operations/guard/once.hpp"
#include "kubeio/base/text.hpp"

namespace commands {
namespace {

void report_guard_holds(const std::vector<core::GuardHold>& holds, core::GuardMode mode,
                        Report& report) {
  auto list = kubeio::Json::array();
  for (const core::GuardHold& hold : holds) {
    list.push_back(kubeio::StringMap{{"object", hold.object},
                                     {"cluster", hold.cluster},
                                     {"reason", hold.reason},
                                     {"message", hold.message}});
    const bool offers_release = !hold.is_in_advance && mode == core::GuardMode::release;
    report.outcome.notes.push_back(
        {core::Note::Kind::kept, hold.cluster, hold.object, hold.message,
         offers_release ? "to delete that copy, with any data in it: " + hold.release : Hint()});
  }
  report.fields = kubeio::Object(kubeio::Json{{"holds", list}});
}

}  // namespace

Result<Report> run_guard_pass(Context& context, core::GuardMode mode) {
  const bool dry_run = context.args.flag("dry-run");
  const auto control_plane =
      check_positive(context.args, {"wait"}).and_then([&] { return load_control_plane(context); });
  if (!control_plane) {
    return fail(control_plane.error());
  }
  core::GuardPass pass = core::run_guard_once(context.loop, context.connect,
                                              control_plane->connection, context.console.progress(),
                                              mode, {context.args.duration("wait"), dry_run});
  Report report{.outcome = std::move(pass.outcome)};
  report_guard_holds(pass.holds, mode, report);
  if (!report.outcome.errors.empty()) {
    return report;
  }
  const auto undecided = static_cast<std::size_t>(std::count_if(
      pass.holds.begin(), pass.holds.end(), [](const auto& hold) { return !hold.is_lasting; }));
  if (pass.is_musterctl_leading) {
    report.lines.emplace_back("nothing to do: musterctl's controllers run this control plane");
  } else if (undecided > 0 && mode == core::GuardMode::release && !dry_run) {
    report.outcome.errors.push_back(
        {.kind = ErrorKind::unfinished,
         .cause = kubeio::counted(undecided, "hold") + " cannot be ended yet",
         .next = "run the same command again once each member is Ready and untainted, or once "
                 "each replacement is healthy"});
  } else if (pass.holds.empty()) {
    report.lines.emplace_back(dry_run ? "no hold would be left" : "no hold is left");
  } else {
    report.lines.push_back(fmt::format("{} {}", kubeio::counted(pass.holds.size(), "hold"),
                                       dry_run ? "would be in place" : "in place"));
    if (undecided > 0 && !dry_run) {
      report.lines.push_back("Karmada never ends a hold, so run this again after the outage");
    }
  }
  return report;
}

}  // namespace commands
