#include <algorithm>

#include <fmt/core.h>

#include "core/api/names.hpp"
#include "core/api/work.hpp"
#include "core/controllers/cluster/taint.hpp"
#include "core/controllers/placement/binding_state.hpp"
#include "core/engine/cache/query.hpp"
#include "core/operations/doctor/checks.hpp"
#include "core/operations/drain/destination.hpp"
#include "core/operations/rescue/classify.hpp"
#include "core/removal/replacement.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

bool has_no_execute_taint(const Cluster& cluster) {
  return std::any_of(cluster.taints.begin(), cluster.taints.end(),
                     [](const Taint& taint) { return taint.effect == "NoExecute"; });
}

/// Whether musterctl's controllers are holding back the replacement under `purgeMode: Directly`,
/// because the unready member may still be running the old copy.
bool is_blocked_by(const Binding& binding, const Cluster& member) {
  const auto held = find_condition(binding.object, k_eviction_held_condition);
  const EvictionTask* task = binding.eviction_from(member.name);
  return held && held->status == "True" && held->reason == hold_reasons::k_cluster_unready &&
         task != nullptr && task->blocks_replacement() && !member.is_ready() &&
         !binding.clusters.empty();
}

Finding blocked_finding(const Binding& binding, const Cluster& member) {
  return {checks::k_eviction_blocked, member.name, describe_template(binding.resource),
          "its purgeMode is Directly, so no new copy starts while the unready member may still "
          "run the old one",
          "bring the member back, or make sure that it is switched off and then run: " +
              hints::musterctl({"taint", "cluster", member.name,
                                std::string(k_out_of_service_taint) + ":NoExecute"})};
}

/// A `RescueCase` with its binding and eviction task, from which `doctor` tells an intended
/// eviction from a harmful one.
struct EvictionRisk {
  EvictionRisk(View& view, const RescueCase& found, const Cluster& member) : one(found) {
    const auto object =
        one.binding ? view.get(k_control_plane, *one.binding, ReadMode::watch_all) : Absent();
    if (!object.is_present()) {
      return;
    }
    binding = read_binding(*object);
    if (const EvictionTask* pending = binding->eviction_from(member.name)) {
      task = *pending;
      const bool is_draining =
          task->producer == drain_producer(member.name) && is_dependency_task(*task);
      const bool is_moving = !binding->clusters.empty() || is_draining;
      is_intended = task->reason != k_taint_reason && is_moving && !one.is_held &&
                    !is_abandoned_drain(*task, member);
    } else if (is_cordoned(member) && !binding->is_target(member.name)) {
      const removal::Move move{.replacements = target_names(binding->destinations()),
                               .needs_only_one = true};
      const auto replaced =
          removal::judge_replacement(view, *binding, member.name, move, {.assumes_health = true});
      is_intended = member.is_ready() && replaced.is_present() && replaced->allows();
    }
  }

  [[nodiscard]] bool is_work_terminating() const { return one.work && one.work->is_terminating(); }

  /// Whether a member object that is still wanted is in danger. A drain or an application failover
  /// leaves a healthy member on purpose, so neither counts. Nor does a terminating Work that has
  /// lost the execution controller's finalizer, since that Work will delete nothing more.
  [[nodiscard]] bool is_harmful() const {
    const bool is_released = is_work_terminating() && !one.work->has_finalizer(k_work_finalizer);
    const bool is_wanted =
        one.verdict == RescueVerdict::wanted || one.verdict == RescueVerdict::blocked;
    const bool is_losing_held_copy = one.is_held && is_work_terminating();
    return (is_wanted || is_losing_held_copy) && !is_intended && !is_released;
  }

  [[nodiscard]] bool is_fixable() const {
    return is_harmful() && one.verdict != RescueVerdict::blocked && !one.gives_up_replacement;
  }

  const RescueCase& one;
  std::optional<Binding> binding;
  std::optional<EvictionTask> task;
  bool is_intended = false;  ///< The object is leaving the member on purpose.
};

/// The automatic fix: rescues only the objects for which no replacement has to be deleted.
Plan rescue_fixable_cases(View& view, const std::string& name) {
  const auto fleet = read_fleet(view);
  if (fleet.is_unknown()) {
    return Plan().require(fleet.unknown());
  }
  const Cluster* member = find_cluster(*fleet, name);
  const auto cases =
      member != nullptr ? rescue_cases(view, *fleet, *member) : std::vector<RescueCase>();
  if (cases.is_unknown()) {
    return Plan().require(cases.unknown());
  }
  Plan plan;
  bool leaves_some = false;
  for (const RescueCase& one : *cases) {
    if (EvictionRisk(view, one, *member).is_fixable()) {
      plan.merge(one.plan);
    } else {
      leaves_some = leaves_some || one.verdict == RescueVerdict::wanted;
    }
  }
  // A dependency would otherwise wait forever for a parent that this fix does not put back.
  if (leaves_some) {
    plan.waits.clear();
  }
  return plan;
}

Finding wanted_deletion_finding(View& view, const EvictionRisk& risk, const Cluster& member) {
  const RescueCase& one = risk.one;
  Finding finding{checks::k_deletion_pending, member.name, one.object,
                  fmt::format("{}{}, and it is still wanted: {}", one.danger,
                              risk.is_work_terminating() && !member.is_ready()
                                  ? ", so it will be deleted when the member returns"
                                  : "",
                              one.reason),
                  hints::musterctl({"rescue", member.name})};
  if (risk.task && !risk.is_work_terminating()) {
    const bool has_recovered = member.is_ready() && !has_no_execute_taint(member);
    finding.check = has_recovered ? checks::k_recovered_member : checks::k_no_destination;
    finding.evidence =
        fmt::format("{}; {}: {}",
                    has_recovered ? "the member has recovered, and the eviction is still pending"
                                  : "it is being evicted, but is still wanted",
                    one.is_suppressed ? "the old copy is kept, but gets no updates"
                    : one.work        ? "it will be deleted when the eviction times out"
                                      : one.danger,
                    one.reason);
  }
  if (one.is_suppressed) {
    finding.check.severity = Severity::warning;
  }
  if (one.verdict == RescueVerdict::blocked) {
    finding.remedy = untainting_commands(view, member, " && ") + " && " + finding.remedy;
  }
  if (risk.is_fixable()) {
    finding.fix =
        Fix{"Rescuing what is still wanted on " + member.name,
            [name = member.name](View& later) { return rescue_fixable_cases(later, name); }};
  }
  return finding;
}

void check_member(View& view, const Fleet& fleet, const Cluster& member, Findings& findings) {
  const Hint again = hints::musterctl({"doctor", member.name});
  const auto cases = rescue_cases(view, fleet, member);
  if (cases.is_unknown()) {
    findings.push_back(unknown_finding(member.name, "its evictions", cases.unknown().error, again));
    return;
  }
  for (const RescueCase& one : *cases) {
    const EvictionRisk risk(view, one, member);
    if (risk.binding && !risk.is_work_terminating() && is_blocked_by(*risk.binding, member)) {
      findings.push_back(blocked_finding(*risk.binding, member));
    } else if (risk.is_harmful()) {
      findings.push_back(wanted_deletion_finding(view, risk, member));
    } else if (one.verdict == RescueVerdict::unknown) {
      findings.push_back(unknown_finding(member.name, one.object,
                                         {.cause = one.danger + ", and " + one.reason}, again));
    } else if (risk.task) {
      findings.push_back(
          {checks::k_evicting, member.name, one.object,
           fmt::format("it is being evicted ({}): {}", risk.task->reason, one.reason),
           one.verdict >= RescueVerdict::replaced && !one.plan.is_settled()
               ? hints::musterctl({"rescue", member.name})
               : hints::why(risk.binding->resource)});
    }
  }
}

/// Reports a binding that has the condition `EvictionHeld`. musterctl's controllers set it when
/// they will not start or finish an eviction, for example because no other cluster fits.
void check_held_eviction(View& view, const Snapshot& snapshot, const Binding& binding,
                         const DoctorOptions& options, Findings& findings) {
  const auto held = find_condition(binding.object, k_eviction_held_condition);
  if (!held || held->status != "True" ||
      !kubeio::contains(
          {hold_reasons::k_no_destination, hold_reasons::k_too_many_unready, hold_reasons::k_stuck,
           hold_reasons::k_still_needed, hold_reasons::k_unchecked},
          held->reason)) {
    return;
  }
  std::vector<std::string> names;
  for (const EvictionTask& task : binding.evictions) {
    names.push_back(task.cluster);
  }
  for (const TargetCluster& target :
       binding.evictions.empty() ? binding.clusters : std::vector<TargetCluster>()) {
    const Cluster* cluster = snapshot.cluster(target.name);
    if (cluster != nullptr &&
        (has_no_execute_taint(*cluster) || binding.health_in(target.name) == Health::unhealthy)) {
      names.push_back(target.name);
    }
  }
  const bool lacks_destination = held->reason == hold_reasons::k_no_destination;
  Check check = lacks_destination ? checks::k_no_destination : checks::k_eviction_held;
  check.severity = Severity::warning;
  for (const std::string& name : names) {
    if (!options.covers(name)) {
      continue;
    }
    findings.push_back({check, name, describe_template(binding.resource), held->message,
                        hints::why(binding.resource)});
    const Cluster* cluster = snapshot.cluster(name);
    if (lacks_destination && cluster != nullptr && has_no_execute_taint(*cluster)) {
      findings.back().remedy = "let its policy choose another cluster, or: " +
                               untainting_commands(view, *cluster, " && ");
    }
  }
}

/// Returns the members that have an eviction task, a terminating Work or a temporary Work, each
/// with the clusters that can affect the scheduling of those bindings.
std::map<std::string, FleetSubset> members_with_evictions(const Snapshot& snapshot) {
  std::map<std::string, FleetSubset> members;
  std::unordered_map<std::string, const Binding*> bindings;
  const auto add = [&](const std::string& member, const Binding* binding) {
    FleetSubset& subset = members[member];
    subset.add(member);
    if (binding != nullptr) {
      subset.add(*binding);
    }
    // The binding's dependencies are assessed with it, and they may be on any cluster.
    if (binding != nullptr && binding->propagate_deps) {
      subset.add_all();
    }
  };
  for (const Binding& binding : *snapshot.bindings) {
    bindings[object_key(binding.object.ns(), binding.object.name())] = &binding;
    for (const EvictionTask& task : binding.evictions) {
      add(task.cluster, &binding);
    }
  }
  for (const Object& work : *snapshot.works) {
    if (work.is_terminating() || is_temporary_work(work)) {
      const ObjectRef named = binding_named_by(work).value_or(ObjectRef());
      add(cluster_of_work(work.ns()), bindings[object_key(named.ns, named.name)]);
    }
  }
  return members;
}

}  // namespace

void check_evictions(View& view, const Snapshot& snapshot, const DoctorOptions& options,
                     Findings& findings) {
  if (!snapshot.works || !snapshot.bindings) {
    return;
  }
  for (const Binding& binding : *snapshot.bindings) {
    check_held_eviction(view, snapshot, binding, options, findings);
  }
  check_applications(view, *snapshot.works, options, findings);
  for (const auto& [name, subset] : members_with_evictions(snapshot)) {
    if (const Cluster* member = snapshot.cluster(name); member != nullptr && options.covers(name)) {
      const auto relevant = subset.select_from(snapshot);
      check_member(view, relevant ? *relevant : snapshot.fleet, *member, findings);
    }
  }
}

}  // namespace core
