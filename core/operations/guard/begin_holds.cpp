#include "core/operations/guard/begin_holds.hpp"

#include <set>

#include "core/api/names.hpp"
#include "core/controllers/placement/binding_state.hpp"
#include "core/controllers/placement/eviction_intent.hpp"
#include "core/controllers/placement/eviction_rollback.hpp"
#include "core/engine/plan/steps.hpp"
#include "core/helper/find_work.hpp"
#include "core/helper/policy_schema.hpp"
#include "core/operations/guard/advance_holds.hpp"
#include "core/operations/rescue/restore_binding.hpp"
#include "core/removal/data.hpp"

namespace core {
namespace {

/// On a Work: a person has ended its hold.
constexpr const char* k_confirmed_annotation = "musterctl.karmada.io/deletion-confirmed";

/// Whether one of Karmada's failover controllers has started the task, and nobody has decided about
/// its deletion.
bool is_undecided_failover(const EvictionTask& task) {
  return !task.suppress_deletion && task.purge_mode != PurgeMode::never &&
         (task.reason == k_taint_reason || task.reason == k_application_reason);
}

/// The clusters that the binding is leaving, or has left, without a hold.
std::set<std::string> clusters_being_left(const Binding& binding, const Objects& departing) {
  std::set<std::string> clusters;
  for (const EvictionTask& task : binding.evictions) {
    clusters.insert(task.cluster);
  }
  for (const TargetCluster& held : binding.advance_holds) {
    clusters.insert(held.name);
  }
  for (const Object& work : departing) {
    clusters.insert(cluster_of_work(work.ns()));
  }
  std::erase_if(clusters, [&](const std::string& cluster) {
    const EvictionTask* task = binding.eviction_from(cluster);
    return binding.is_target(cluster) || (task != nullptr && !is_undecided_failover(*task));
  });
  return clusters;
}

/// Whether a hold can still save the copy, and is for this run to write.
bool is_worth_holding(const Binding& binding, const Cluster& member, const Object& work,
                      GuardMode mode) {
  const EvictionTask* task = binding.eviction_from(member.name);
  const bool is_confirmed = task == nullptr && !work.annotation(k_confirmed_annotation).empty();
  if (member.object.is_terminating() || work.has_finalizer(k_detach_finalizer) || is_confirmed) {
    return false;
  }
  if (find_target(binding.advance_holds, member.name) != nullptr) {
    return true;
  }
  // A Ready member deletes the copy as soon as Karmada no longer wants the Work.
  const bool is_kept = task != nullptr && task->keeps_work();
  return mode != GuardMode::release && (is_kept || !member.is_ready());
}

/// For a copy that is gone: whether its task does nothing but keep a workload that runs nowhere
/// from returning to a member that has recovered. Karmada would wait for the task's timeout.
bool only_excludes(View& view, const Binding& binding, const Cluster& member) {
  const EvictionTask* task = binding.eviction_from(member.name);
  return task != nullptr && task->reason == k_taint_reason && binding.clusters.empty() &&
         member.is_ready() && !is_acute(risk_on(view, binding, member.name));
}

/// Puts the member back in the targets. If the task were only removed, Karmada would delete a Work
/// that it has just created, and that the cache does not show yet.
void put_back(BindingState state, const std::string& member, BindingTargets& next) {
  state.binding_targets = next;
  state.is_scheduled_here =
      state.is_scheduled_here && why_placement_is_unknown(state.binding).empty();
  const auto restored =
      with_cluster_restored(state, member, next.eviction_from(member)->task.replicas);
  // karmada-scheduler never returns to an earlier affinity by itself.
  if (restored && restored->affinity == next.affinity) {
    next = *restored;
  }
}

/// Fills in the task for a cluster that has left the binding with no task, or whose task has ended.
void describe_ended_task(View& view, const Binding& binding, const Object& work,
                         Eviction& eviction) {
  EvictionTask& task = eviction.task;
  const Risk risk = risk_on(view, binding, task.cluster);
  task.reason = risk == Risk::unhealthy ? k_application_reason : k_taint_reason;
  task.message = risk == Risk::missing_api
                     ? "the cluster left the binding while it did not list the template's API"
                     : "the cluster had left the binding when musterctl guard held its copy";
  task.created = work.meta().deleted;
  const bool is_direct =
      risk == Risk::unhealthy
          ? read_purge_mode(binding.object.text("spec.failover.application.purgeMode")) ==
                PurgeMode::directly
          : binding.purges_directly();
  if (!is_direct || removal::is_data_kind(binding.resource)) {
    return;
  }
  // With the task gone, Karmada has stopped holding back the replacement.
  const removal::Move move = move_since(binding, *eviction.before, task);
  if (move.replacements.empty() || move.needs_only_one) {
    task.purge_mode = PurgeMode::directly;
  } else {
    task.reason = k_replacement_started_reason;
  }
}

void add_hold(View& view, const BindingState& state, const Cluster& member, const Object& work,
              BindingTargets& next) {
  auto eviction = reconstruct_eviction(view, state, member, work);
  if (!eviction) {
    return;
  }
  const bool has_task = state.binding.eviction_from(member.name) != nullptr;
  if (!has_task) {
    describe_ended_task(view, state.binding, work, *eviction);
  }
  EvictionTask& task = eviction->task;
  task.producer = k_guard_producer;
  task.suppress_deletion = true;
  task.created = task.created.value_or(state.now);
  // The old copy of a claim stays, so it must not hold back the new one.
  if (removal::is_data_kind(state.binding.resource)) {
    task.purge_mode = PurgeMode::gracefully;
  }
  if (has_task) {
    next.amend_eviction(*eviction);
  } else {
    next.evictions.push_back(*eviction);
  }
}

}  // namespace

std::optional<Unknown> hold_evicted_copies(View& view, const Binding& binding,
                                           const Objects& departing, GuardMode mode,
                                           BindingTargets& next) {
  const auto clusters = clusters_being_left(binding, departing);
  if (clusters.empty() || !binding.has_placement()) {
    return std::nullopt;
  }
  const auto fleet = read_fleet_for(view, binding);
  if (fleet.is_unknown()) {
    return fleet.unknown();
  }
  const auto state = read_placement_state(view, binding, **fleet, k_evicting_settings);
  if (state.is_unknown()) {
    return state.unknown();
  }
  for (const std::string& name : clusters) {
    const Cluster* member = find_cluster(**fleet, name);
    const auto work = work_of_binding(view, binding, name);
    if (work.is_unknown()) {
      return work.unknown();
    }
    if (member == nullptr) {
      continue;
    }
    if (work.is_absent() && mode != GuardMode::release && only_excludes(view, binding, *member)) {
      put_back(*state, name, next);
    } else if (work.is_present() && binding_id_of(*work) == binding.id &&
               is_worth_holding(binding, *member, *work, mode)) {
      add_hold(view, *state, *member, *work, next);
    }
  }
  return std::nullopt;
}

Plan mark_confirmed_deletions(View& view, const Binding& binding) {
  Plan plan;
  for (const std::string& cluster : evictions_ended_by_others(binding)) {
    // A graceful task has an advance hold only while Karmada may still remove the task by mistake.
    if (find_target(binding.advance_holds, cluster) != nullptr && !binding.purges_directly()) {
      continue;
    }
    const auto work = work_of_binding(view, binding, cluster);
    if (work.is_unknown()) {
      plan.await(work.unknown());
    } else if (work.is_present() && binding.destination(cluster) == nullptr &&
               work->annotation(k_confirmed_annotation).empty()) {
      plan.steps.push_back(steps::annotate(k_control_plane, kinds::k_work, *work,
                                           k_confirmed_annotation, "true",
                                           "someone has ended its hold, so it is not held again"));
    }
  }
  return plan;
}

}  // namespace core
