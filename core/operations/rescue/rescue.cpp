#include "core/operations/rescue/rescue.hpp"

#include <algorithm>
#include <set>

#include "core/api/kinds.hpp"
#include "core/controllers/placement/binding_state.hpp"
#include "core/helper/hints.hpp"
#include "core/operations/rescue/hold.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

/// How long to keep watching after a rescue. A controller that was reconciling the old state may
/// undo the rescue in this time, and the rescue is then repeated.
constexpr Duration k_rescue_settle_time = 800ms;

bool has_rescued(const RescueSummary& summary) {
  return std::any_of(summary.entries.begin(), summary.entries.end(),
                     [](const auto& entry) { return entry.second.was_wanted; });
}

/// Returns the result for an object that is no longer in danger. The member object has certainly
/// survived if its Work never had to be recreated, or if the member is not Ready, since a member
/// deletes nothing then.
RescueResult result_of_rescue(View& view, const RescueCase& found, const Cluster& member) {
  if (!found.work) {
    return RescueResult::recreated;
  }
  const auto work = view.get(k_control_plane, found.work->ref(kinds::k_work), ReadMode::watch_all);
  const bool is_untouched = work.is_present() && work->uid() == found.work->uid();
  return is_untouched || !member.is_ready() ? RescueResult::saved : RescueResult::uncertain;
}

void update_rescue_summary(View& view, const std::vector<RescueCase>& cases, const Cluster& member,
                           const RescueOptions& options, RescueSummary& summary) {
  std::set<std::string> open;
  for (const RescueCase& one : cases) {
    RescueEntry& entry = summary.entries.try_emplace(one.object, RescueEntry{one}).first->second;
    // A copy that this run has held counts as saved. For `drain --cancel` it does not, because a
    // hold does not undo the move.
    if (one.verdict == RescueVerdict::held && one.is_held && !options.only_drain &&
        entry.result != RescueResult::left) {
      continue;
    }
    open.insert(one.object);
    if (entry.found.verdict != one.verdict) {
      entry.found = one;
    }
    entry.was_wanted =
        entry.was_wanted || one.verdict == RescueVerdict::wanted || !one.plan.is_settled();
    entry.result =
        one.verdict == RescueVerdict::wanted ? RescueResult::unfinished : RescueResult::left;
  }
  for (auto& [object, entry] : summary.entries) {
    if (!open.contains(object) && entry.result == RescueResult::unfinished) {
      entry.result = result_of_rescue(view, entry.found, member);
    }
  }
}

/// Returns errors for the objects that are still in danger. A blocking taint counts as a refusal if
/// this run has changed nothing, and otherwise as a failure.
std::vector<Error> rescue_failures(View& view, const RescueRequest& request, const Cluster& member,
                                   const RescueSummary& summary) {
  std::vector<Error> errors;
  std::vector<std::string> blocked;
  for (const auto& [object, entry] : summary.entries) {
    if (entry.found.verdict == RescueVerdict::blocked) {
      blocked.push_back(object);
    } else if (entry.found.verdict == RescueVerdict::unknown) {
      errors.push_back({.cluster = member.name,
                        .object = object,
                        .cause = "cannot tell whether it is wanted: " + entry.found.reason,
                        .next = "fix that and run the command again, or add the member to the "
                                "binding's spec.clusters by hand"});
    }
  }
  if (!blocked.empty()) {
    errors.push_back(
        {.kind = has_rescued(summary) ? ErrorKind::failed : ErrorKind::refused,
         .cluster = member.name,
         .cause = "a NoExecute taint would undo the rescue of " + kubeio::first_few(blocked),
         .next = untainting_commands(view, member, "\n") + "\n" +
                 hints::musterctl(request.options.only_drain
                                      ? hints::Words{"drain", request.name, "--cancel"}
                                      : hints::Words{"rescue", request.name})});
  }
  return errors;
}

/// Drops the writes of new holds if a NoExecute taint blocks any case. A refused command must
/// change nothing, so the holds wait for the next run, after the user has removed the taint.
std::vector<RescueCase> defer_holds_if_blocked(std::vector<RescueCase> cases) {
  const auto is_blocked = [](const RescueCase& one) {
    return one.verdict == RescueVerdict::blocked;
  };
  if (std::none_of(cases.begin(), cases.end(), is_blocked)) {
    return cases;
  }
  for (RescueCase& one : cases) {
    if (one.is_held && !one.plan.is_settled()) {
      one.verdict = one.verdict == RescueVerdict::wanted ? RescueVerdict::blocked : one.verdict;
      one.is_held = false;
      one.plan = {};
    }
  }
  return cases;
}

/// Merges the plans, and keeps only the first write to each object. A dependency's binding may be
/// written both by its own case and by its parents' cases.
Plan merge_rescue_plans(const std::vector<RescueCase>& cases) {
  Plan plan;
  for (const RescueCase& one : cases) {
    plan.merge(one.plan);
  }
  std::set<std::string> written;
  std::erase_if(plan.steps,
                [&](const Step& step) { return !written.insert(describe(step.write.ref)).second; });
  return plan;
}

Plan reconcile_rescue(View& view, const RescueRequest& request, RescueSummary& summary) {
  const auto fleet = read_fleet(view);
  if (fleet.is_unknown()) {
    return Plan().require(fleet.unknown());
  }
  const Cluster* member = find_cluster(*fleet, request.name);
  if (member == nullptr) {
    return Plan::failing({.cluster = request.name,
                          .cause = "the control plane has no Cluster of this name",
                          .next = hints::musterctl({"get", "clusters"})});
  }
  if (member->object.is_terminating()) {
    return Plan::failing({.kind = ErrorKind::refused,
                          .cluster = request.name,
                          .cause = "it is being detached, so there is nothing to rescue",
                          .next = hints::musterctl({"doctor", request.name})});
  }
  const auto found = rescue_cases(view, *fleet, *member, request.options);
  if (found.is_unknown()) {
    return Plan().require(found.unknown());
  }
  const auto cases = defer_holds_if_blocked(*found);
  update_rescue_summary(view, cases, *member, request.options, summary);
  Plan plan = merge_rescue_plans(cases);
  if (plan.is_settled()) {
    plan.merge(convert_displaced_to_holds(view, *member));
  }
  if (plan.is_settled()) {
    plan.merge(remove_replacements(view, *fleet, request.name));
  }
  if (!plan.is_settled()) {
    return plan;
  }
  if (const Time sure = view.since("all is saved") + k_rescue_settle_time;
      has_rescued(summary) && view.now() < sure) {
    return Plan::waiting({.cluster = request.name,
                          .cause = "checking that the controllers do not undo the rescue"})
        .requeue_by(sure);
  }
  plan.failures = rescue_failures(view, request, *member, summary);
  return plan;
}

}  // namespace

Job rescue_job(const RescueRequest& request, RescueSummary& summary) {
  return {request.name,
          {{.title = "Rescuing what is still wanted on " + request.name,
            .reconcile = [request, &summary](
                             View& view) { return reconcile_rescue(view, request, summary); },
            .limit = request.wait}}};
}

}  // namespace core
