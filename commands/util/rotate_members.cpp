#include "commands/util/rotate_members.hpp"

#include <utility>

#include <fmt/core.h>

#include "core/operations/rotate/due.hpp"
#include "kubeio/base/text.hpp"

namespace commands {
namespace {

struct RotationTarget {
  core::RotationRequest request;
  core::DueCredentials due;
  core::RotationResult result;
  bool is_rotated = false;
};

std::string why_due(const RotationTarget& target) {
  std::vector<std::string> reasons;
  for (const core::MemberCredential& credential : target.due.expiring) {
    const kubeio::Time until = credential.validity.value_or(core::Validity()).until;
    reasons.push_back(fmt::format("{} in {} is valid until {}", credential.description,
                                  describe(credential.secret), kubeio::format_time(until)));
  }
  if (target.due.is_unfinished) {
    reasons.emplace_back("an earlier rotation was interrupted");
  }
  return fmt::format("{} cluster {} due: {}", target.request.name,
                     target.is_rotated && !target.request.dry_run ? "was" : "is",
                     kubeio::join(reasons, "; "));
}

MemberReport report_rotation(const RotationTarget& target, core::Outcome outcome) {
  const core::RotationRequest& request = target.request;
  const core::RotationResult& result = target.result;
  Report report{.outcome = std::move(outcome)};
  if (target.due.is_due()) {
    report.lines.push_back(why_due(target));
  }
  const bool is_done = target.is_rotated && !request.dry_run;
  if (is_done) {
    report.lines.push_back(fmt::format(
        "{} cluster rotated: {}{}", request.name,
        result.renewed.empty() ? "nothing was renewed" : kubeio::join(result.renewed, ", "),
        result.expires ? ", valid until " + kubeio::format_time(*result.expires) : ""));
  }
  const auto mode = result.mode ? result.mode : target.due.mode;
  report.fields = kubeio::Object(
      kubeio::Json{{"cluster", request.name},
                   {"mode", mode ? core::mode_name(*mode) : ""},
                   {"renewed", result.renewed},
                   {"expires", result.expires ? kubeio::format_time(*result.expires) : ""},
                   {"ready", is_done && request.wait > kubeio::Duration::zero()}});
  return {request.name, target.is_rotated ? "rotated" : "skipped", std::move(report)};
}

}  // namespace

std::vector<MemberReport> rotate_members(core::Driver& driver, const RotationBatch& batch) {
  std::vector<RotationTarget> targets;
  std::vector<core::Outcome> outcomes;
  for (const std::string& name : batch.names) {
    core::RotationRequest& request = targets.emplace_back(RotationTarget{batch.options}).request;
    request.name = name;
    outcomes.emplace_back();
    if (const auto found = batch.contexts.find(name); found != batch.contexts.end()) {
      if (found->second) {
        request.member = found->second->connection;
      } else {
        outcomes.back().errors.push_back(found->second.error());
      }
    }
  }
  const auto is_chosen = [&](std::size_t i) {
    return outcomes[i].errors.empty() && (!batch.expiring || targets[i].due.is_due());
  };
  const auto find_due = [&](std::size_t i) -> std::optional<core::Job> {
    if (!batch.expiring || !outcomes[i].errors.empty()) {
      return std::nullopt;
    }
    auto& [request, due, result, is_rotated] = targets[i];
    return core::Job{request.name, {core::find_due_phase(request, *batch.expiring, due)}};
  };
  bool is_first = true;
  const auto rotate = [&](std::size_t i) -> std::optional<core::Job> {
    if (!is_chosen(i)) {
      return std::nullopt;
    }
    core::Job job = core::rotation_job(targets[i].request, targets[i].result);
    // Only the first job drops what was read for `--expiring`. A later one would also drop what the
    // running rotations have read.
    job.phases.front().reread = std::exchange(is_first, false) && batch.expiring;
    return job;
  };
  const auto check_renewed = [&](std::size_t i) -> std::optional<core::Job> {
    const auto& [request, due, result, is_rotated] = targets[i];
    if (!is_rotated || request.dry_run || due.expiring.empty()) {
      return std::nullopt;
    }
    return core::Job{request.name, {core::check_renewed_phase(request, due)}};
  };
  const bool has_read = run_for_each(driver, outcomes, find_due, batch.parallelism);
  const bool goes_on = has_read && run_for_each(driver, outcomes, rotate, batch.parallelism);
  for (std::size_t i = 0; i < targets.size(); ++i) {
    targets[i].is_rotated = has_read && is_chosen(i);
    if (!has_read && is_chosen(i)) {
      outcomes[i] = not_started_outcome();
    }
  }
  if (goes_on) {
    run_for_each(driver, outcomes, check_renewed);
  }
  std::vector<MemberReport> members;
  for (std::size_t i = 0; i < targets.size(); ++i) {
    members.push_back(report_rotation(targets[i], std::move(outcomes[i])));
  }
  return members;
}

}  // namespace commands
