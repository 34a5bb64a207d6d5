#include "commands/util/drain_report.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "core/helper/hints.hpp"
#include "kubeio/base/text.hpp"

namespace commands {
namespace {

using MoveState = core::DrainMove::State;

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

kubeio::Hint take_back_hint(core::DrainRequest request, const core::RescueCase& found) {
  if (found.still_drained.empty()) {
    return "once the member is Ready and has no NoExecute taint: " + request.cancel_command();
  }
  request.together = request.members();
  request.together.insert(request.together.end(), found.still_drained.begin(),
                          found.still_drained.end());
  return "cancel the drain of the members that it left at the same time too: " +
         request.cancel_command();
}

}  // namespace

Report report_drain(const core::DrainRequest& request, const core::DrainSummary& summary,
                    core::Outcome outcome) {
  Report report{.outcome = std::move(outcome)};
  auto& errors = report.outcome.errors;
  if (!errors.empty() && errors.front().kind == ErrorKind::unfinished && !summary.empty()) {
    errors.push_back(
        {.kind = ErrorKind::unfinished,
         .cluster = request.name,
         .cause = "the drain is not finished; the remaining old copies stay on the "
                  "member until it finishes",
         .next = "run the same command again, or cancel the drain: " + request.cancel_command()});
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
    report_move(report, request, move);
    workloads.push_back({{"object", move.object},
                         {"state", move_state_name(move.state)},
                         {"clusters", move.to},
                         {"reason", move.reason}});
  }
  // With no other error, these objects are needed by something that has no binding, such as a Work
  // that was written by hand.
  const auto follows = [](const core::DrainMove& move) { return move.state == MoveState::follows; };
  if (errors.empty() && std::any_of(moves.begin(), moves.end(), follows)) {
    errors.push_back({.cluster = request.name,
                      .cause = "some objects stay, since something else on the member needs them",
                      .next = core::hints::musterctl({"doctor", request.name})});
  }
  const bool is_drained = errors.empty() && !request.dry_run;
  if (is_drained) {
    report.lines.push_back(request.name + " cluster drained");
  }
  report.fields = kubeio::Object(
      kubeio::Json{{"cluster", request.name}, {"drained", is_drained}, {"workloads", workloads}});
  return report;
}

Report report_cancelled_drain(const core::DrainRequest& request, const core::RescueSummary& summary,
                              core::Outcome outcome) {
  Report report{.outcome = std::move(outcome)};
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
           .next = take_back_hint(request, found)});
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

}  // namespace commands
