#include "core/operations/drain/drain.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "commands/util/completers.hpp"
#include "commands/util/options.hpp"
#include "core/helper/hints.hpp"
#include "core/operations/rescue/cancel_drain.hpp"
#include "kubeio/base/text.hpp"

namespace commands {
namespace {

using MoveState = core::DrainMove::State;

Result<core::DrainRequest> read_drain_request(const Arguments& args) {
  const core::DrainRequest request{.name = args.positional.front(),
                                   .wait = args.duration("wait"),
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
  return check_cluster_name(request.name).map([&] { return request; });
}

const char* move_state_name(MoveState state) {
  if (state == MoveState::moved) {
    return "moved";
  }
  return state == MoveState::moving ? "moving" : "stays";
}

void report_move(Report& report, const core::DrainRequest& request, const core::DrainMove& move) {
  const std::string where = move.to.empty() ? "" : " to " + kubeio::join(move.to, ", ");
  if (move.state == MoveState::moved) {
    report.lines.push_back(move.object + (request.dry_run ? " would move" : " moved") + where);
  } else if (move.state == MoveState::stays) {
    report.outcome.errors.push_back({.cluster = request.name,
                                     .object = move.object,
                                     .cause = "it stays on the member: " + move.reason,
                                     .next = move.next});
  } else if (move.state == MoveState::follows || move.state == MoveState::finished) {
    report.outcome.notes.push_back(
        {core::Note::Kind::kept, request.name, move.object, move.reason});
  } else if (request.dry_run) {
    report.lines.push_back(
        fmt::format("the drain would wait for {}: {}", move.object, move.reason));
  }
}

Report cancel_drain(Context& context, const core::DrainRequest& request) {
  core::RescueSummary summary;
  Report report{.outcome = context.driver().run(core::cancel_drain_job(request, summary))};
  auto workloads = kubeio::Json::array();
  for (const auto& [object, entry] : summary.entries) {
    const core::RescueCase& found = entry.found;
    const bool is_left = entry.result == core::RescueResult::left;
    const char* state = "moving";
    if (is_left && (found.verdict == core::RescueVerdict::replaced ||
                    found.verdict == core::RescueVerdict::unwanted)) {
      state = "moved";
      report.lines.push_back(fmt::format("{} is not taken back: {}", object, found.reason));
    } else if (is_left && found.verdict != core::RescueVerdict::blocked &&
               found.verdict != core::RescueVerdict::unknown) {
      report.outcome.errors.push_back(
          {.cluster = request.name,
           .object = object,
           .cause = "its copy on the member is kept, but is not taken back: " + found.reason,
           .next = "once the member is Ready and has no NoExecute taint: " +
                   core::hints::musterctl({"drain", request.name, "--cancel"})});
    } else if (!is_left && entry.result != core::RescueResult::unfinished) {
      state = "stays";
      report.lines.push_back(object + (request.dry_run ? " would be taken back" : " taken back"));
    }
    workloads.push_back({{"object", object},
                         {"state", state},
                         {"clusters", kubeio::Json::array()},
                         {"reason", found.reason}});
  }
  if (report.outcome.errors.empty() && !request.dry_run) {
    report.lines.push_back(request.name + " cluster uncordoned, and no drain is under way");
  }
  report.fields = kubeio::Object(
      kubeio::Json{{"cluster", request.name}, {"drained", false}, {"workloads", workloads}});
  return report;
}

Result<Report> run_drain(Context& context) {
  const auto request = read_drain_request(context.args);
  const auto control_plane = request ? connect_control_plane(context) : fail(request.error());
  if (!control_plane) {
    return fail(control_plane.error());
  }
  if (context.args.flag("cancel")) {
    return cancel_drain(context, *request);
  }
  core::DrainSummary summary;
  Report report{.outcome = context.driver().run(core::drain_job(*request, summary))};
  auto& errors = report.outcome.errors;
  if (!errors.empty() && errors.front().kind == ErrorKind::unfinished && !summary.empty()) {
    errors.push_back({.kind = ErrorKind::unfinished,
                      .cluster = request->name,
                      .cause = "the drain is not finished; the remaining old copies stay on the "
                               "member until it finishes",
                      .next = "run the same command again, or cancel the drain: " +
                              core::hints::musterctl({"drain", request->name, "--cancel"})});
  }

  std::vector<core::DrainMove> moves;
  moves.reserve(summary.size());
  for (const auto& [key, move] : summary) {
    moves.push_back(move);
  }
  std::sort(moves.begin(), moves.end(),
            [](const auto& a, const auto& b) { return a.object < b.object; });
  auto workloads = kubeio::Json::array();
  for (const core::DrainMove& move : moves) {
    report_move(report, *request, move);
    workloads.push_back({{"object", move.object},
                         {"state", move_state_name(move.state)},
                         {"clusters", move.to},
                         {"reason", move.reason}});
  }
  // With no other error, these objects are needed by something that has no binding, such as a Work
  // that was written by hand.
  const auto follows = [](const core::DrainMove& move) { return move.state == MoveState::follows; };
  if (errors.empty() && std::any_of(moves.begin(), moves.end(), follows)) {
    errors.push_back({.cluster = request->name,
                      .cause = "some objects stay, since something else on the member needs them",
                      .next = core::hints::musterctl({"doctor", request->name})});
  }
  const bool is_drained = errors.empty() && !request->dry_run;
  if (is_drained) {
    report.lines.push_back(request->name + " cluster drained");
  }
  report.fields = kubeio::Object(
      kubeio::Json{{"cluster", request->name}, {"drained", is_drained}, {"workloads", workloads}});
  return report;
}

}  // namespace

Command drain_command() {
  return {
      .name = "drain",
      .arguments = "NAME",
      .min_arguments = 1,
      .max_arguments = 1,
      .summary = "Move a member's workloads to other members without downtime",
      .description =
          "Cordons the member, and moves each workload to the clusters that the scheduler would "
          "choose without that member. An application moves as a whole: its old copies are deleted "
          "only after all the new copies are healthy, the Ingress first and the Secrets last. The "
          "Failover feature gate is not needed.\n\n"
          "A workload stays if no other cluster can take it, or if it has a volume. The command "
          "names each such workload and exits with 1. A finished Job also stays, so that it does "
          "not run again.\n\n"
          "If the drain is interrupted or times out, the remaining old copies stay until you run "
          "the drain again or cancel it.",
      .examples = {{"See what would move, and what would stay", "drain edge-1 --dry-run"},
                   {"Empty a member before it is detached", "drain edge-1"},
                   {"Also move workloads with volumes, after you have copied their data",
                    "drain edge-1 --delete-volumes"},
                   {"Cancel a drain that has not finished", "drain edge-1 --cancel"}},
      .flags =
          {karmada_context_flag(),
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
