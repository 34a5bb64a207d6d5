#include "core/operations/guard/end_holds.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "core/controllers/placement/binding_state.hpp"
#include "core/controllers/placement/eviction_intent.hpp"
#include "core/controllers/placement/eviction_rollback.hpp"
#include "core/helper/find_work.hpp"
#include "core/helper/object_edit.hpp"
#include "core/helper/policy_schema.hpp"
#include "core/operations/guard/advance_holds.hpp"
#include "core/operations/rescue/hold.hpp"
#include "core/operations/rescue/scheduler_queue.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

/// Decides about the holds of one binding, and plans the write.
class HoldEnder {
 public:
  HoldEnder(View& view, BindingState state, GuardMode mode)
      : m_view(view), m_state(std::move(state)), m_mode(mode) {
    // musterctl's scheduler could name a cluster that Karmada's would not, so a placement with
    // features that musterctl lacks is restored as it was.
    m_state.is_scheduled_here =
        m_state.is_scheduled_here && why_placement_is_unknown(m_state.binding).empty();
    for (const EvictionTask& task : m_state.binding.evictions) {
      if (is_acute(risk_on(view, m_state.binding, task.cluster))) {
        m_state.barred_clusters.push_back(task.cluster);
      }
    }
  }

  [[nodiscard]] Plan plan() const {
    FailoverDecision all;
    std::optional<Time> decides_at;
    for (const Eviction& eviction : m_state.binding_targets.evictions) {
      if (!eviction.task.is_guard_hold()) {
        continue;
      }
      FailoverDecision decision = decide(eviction);
      if (decision.next) {
        return write(eviction.task, std::move(decision));
      }
      if (decision.holds.empty() && decision.requeue_at) {
        decides_at = std::min(decides_at.value_or(Time::max()), *decision.requeue_at);
      }
      all.merge(std::move(decision));
    }
    // Until every hold has been assessed, the list of reasons is incomplete.
    Plan plan = all.pending_read ? Plan::awaiting(*all.pending_read)
                : decides_at     ? pause_until(local(*decides_at), m_state.binding, m_mode,
                                               "its eviction cannot be assessed yet")
                                 : report(m_view, m_state.binding, all.holds);
    return all.requeue_at ? plan.requeue_by(local(*all.requeue_at)) : plan;
  }

  [[nodiscard]] static Plan report(View& view, const Binding& binding,
                                   const std::vector<EvictionHold>& holds) {
    Json status = at(binding.object.json(), "status");
    const std::vector<Step> events = report_holds(view, binding, holds, status);
    Json json = binding.object.json();
    json.set("status", std::move(status));
    Plan plan = patch_if_changed(
        binding, json, holds.empty() ? "no eviction is held" : holds.front().message, "status");
    plan.events = plan.steps.empty() ? std::vector<Step>() : events;
    return plan;
  }

 private:
  [[nodiscard]] Time local(Time server_time) const {
    return m_view.now() + (server_time - m_state.now);
  }

  [[nodiscard]] bool is_barred(const EvictionTask& task) const {
    return kubeio::contains(m_state.barred_clusters, task.cluster);
  }

  [[nodiscard]] bool has_work(const EvictionTask& task) const {
    return std::any_of(m_state.works.begin(), m_state.works.end(),
                       [&](const WorkSummary& work) { return work.cluster == task.cluster; });
  }

  [[nodiscard]] FailoverDecision forget(const EvictionTask& task) const {
    FailoverDecision decision{.next = m_state.binding_targets};
    decision.next->forget_eviction(task.cluster);
    return decision;
  }

  /// When karmada-scheduler has had its time for the binding's latest eviction.
  [[nodiscard]] Time scheduled_by() const {
    Time latest;
    for (const EvictionTask& task : m_state.binding.evictions) {
      latest = std::max(latest, task.created.value_or(m_state.now));
    }
    return latest + k_karmada_reaction;
  }

  [[nodiscard]] FailoverDecision decide(const Eviction& eviction) const {
    const EvictionTask& task = eviction.task;
    const Cluster* cluster = find_cluster(m_state.fleet, task.cluster);
    if (task.reason != k_taint_reason && task.reason != k_application_reason) {
      return decide_for_kept_copy(eviction, cluster);
    }
    const removal::Move move = stored_intent(m_state.binding, task.cluster).move;
    const bool is_unreplaced = move.replacements.empty() || move.needs_only_one;
    if (is_unreplaced && m_state.now < scheduled_by()) {
      return {.requeue_at = scheduled_by()};
    }
    // A cluster that has returned, or joined, since the eviction replaces nothing if the policy
    // wants the object on both.
    if (!is_unreplaced && m_state.is_scheduled_here && !m_state.schedule_request.is_divided() &&
        with_cluster_restored(m_state, task.cluster, task.replicas)) {
      Eviction amended{task, m_state.binding_targets.targets};
      amended.before->push_back({task.cluster, task.replicas});
      FailoverDecision decision{.next = m_state.binding_targets};
      decision.next->amend_eviction(amended);
      return decision;
    }
    // The member has deleted the copy before the hold could save it. Putting the member back would
    // give up the replacement for nothing, and the rest of the application may have left.
    if (!is_unreplaced && task.purge_mode != PurgeMode::directly && !has_work(task)) {
      const Duration left =
          m_view.since("no Work on " + task.cluster) + k_max_informer_lag - m_view.now();
      return left > 0s ? FailoverDecision{.requeue_at = m_state.now + left} : forget(task);
    }
    if (task.purge_mode != PurgeMode::directly || cluster == nullptr) {
      return assess_eviction(m_view, m_state, eviction);
    }
    // A member is Ready a moment before its NoExecute taint is removed.
    const Time untainted_by = cluster->ready.value_or(Condition()).since + k_karmada_reaction;
    if (cluster->is_ready() && is_barred(task) && m_state.now < untainted_by) {
      return {.requeue_at = untainted_by};
    }
    return decide_for_direct_purge(eviction, move);
  }

  /// While a `Directly` task keeps its Work, Karmada updates none of the binding's Works.
  [[nodiscard]] FailoverDecision decide_for_direct_purge(const Eviction& eviction,
                                                         const removal::Move& move) const {
    FailoverDecision decision{.next = m_state.binding_targets};
    if (!has_work(eviction.task)) {
      return forget(eviction.task);
    }
    // An object that runs on every eligible cluster has no replacement to hold back.
    const bool runs_everywhere = move.needs_only_one && !move.replacements.empty() &&
                                 m_state.schedule_request.placement.spreads.empty();
    const bool has_started =
        !move.needs_only_one &&
        std::any_of(m_state.works.begin(), m_state.works.end(), [&](const WorkSummary& work) {
          return kubeio::contains(move.replacements, work.cluster) &&
                 work.created > eviction.task.created;
        });
    if (runs_everywhere || has_started) {
      Eviction graceful = eviction;
      graceful.task.purge_mode = PurgeMode::gracefully;
      graceful.task.reason = has_started ? k_replacement_started_reason : eviction.task.reason;
      decision.next->amend_eviction(graceful);
      return decision;
    }
    return assess_eviction(m_view, m_state, eviction);
  }

  /// For a task that only keeps a copy. karmada-scheduler excludes a cluster with any task, so the
  /// cluster is put back here if the policy wants it and no other cluster has to make room.
  [[nodiscard]] FailoverDecision decide_for_kept_copy(const Eviction& eviction,
                                                      const Cluster* cluster) const {
    const EvictionTask& task = eviction.task;
    const bool may_return = (m_state.is_scheduled_here || m_state.binding.clusters.empty()) &&
                            cluster != nullptr && cluster->is_ready() && !is_barred(task) &&
                            !m_state.binding.is_target(task.cluster);
    const auto restored =
        may_return ? with_cluster_restored(m_state, task.cluster, task.replicas) : std::nullopt;
    if (restored && m_state.now < scheduled_by()) {
      return {.requeue_at = scheduled_by()};
    }
    if (restored) {
      return {
          .next = restored,
          .events = {{"Rescued", fmt::format("the copy that was kept on {} is wanted there again",
                                             task.cluster)}}};
    }
    return is_dependency_task(task) ? FailoverDecision()
                                    : assess_eviction(m_view, m_state, eviction);
  }

  /// Translates tasks that only musterctl's controllers would understand.
  void adapt_for_karmada(BindingTargets& next) const {
    for (Eviction& eviction : next.evictions) {
      EvictionTask& task = eviction.task;
      const EvictionTask* stored = m_state.binding.eviction_from(task.cluster);
      if (stored != nullptr && !stored->is_guard_hold()) {
        continue;
      }
      task.producer = k_guard_producer;
      if (task.reason == k_out_of_service_reason) {
        task.purge_mode = PurgeMode::gracefully;
        task.reason = k_replacement_started_reason;
      }
      // Karmada would end a task that has timed out at once, and then start the replacement before
      // the old copy is gone.
      if (!task.suppress_deletion) {
        task.created = m_state.now;
      }
    }
  }

  /// The affinity that the binding's status has to name. If a cancellation was begun and is now
  /// given up, the status may name the member's affinity, and the scheduler would move the workload
  /// there.
  [[nodiscard]] std::string affinity_of(const EvictionTask& task,
                                        const BindingTargets& next) const {
    const auto& affinities = m_state.schedule_request.placement.affinities;
    const auto covers_targets = [&](const ClusterAffinity& affinity) {
      return matches_all(affinity, m_state.fleet, next.targets);
    };
    const bool names_another =
        std::any_of(affinities.begin(), affinities.end(), [&](const ClusterAffinity& affinity) {
          return affinity.name == next.affinity && !covers_targets(affinity);
        });
    const auto covering = std::find_if(affinities.begin(), affinities.end(), covers_targets);
    return names_another && !next.is_target(task.cluster) && covering != affinities.end()
               ? covering->name
               : next.affinity;
  }

  [[nodiscard]] Plan write(const EvictionTask& task, FailoverDecision decision) const {
    const Binding& binding = m_state.binding;
    BindingTargets& next = *decision.next;
    const std::string reason = decision.events.empty()
                                   ? "its hold on " + task.cluster + " has changed"
                                   : decision.events.front().message;
    EvictionTask kept = cancelled_task("", m_state.now);
    kept.producer = k_guard_producer;
    if (Plan plan =
            keep_dependencies(m_view, binding, target_names(binding.clusters, next.targets), kept);
        !plan.is_settled()) {
      return plan;
    }
    if (const std::string affinity = affinity_of(task, next);
        affinity != m_state.binding_targets.affinity) {
      return restore_affinity_name(m_view, binding, task.cluster, affinity, reason);
    }
    adapt_for_karmada(next);
    Plan plan = update_advance_holds(m_view, binding, m_mode, next);
    plan.merge(patch_binding_targets(binding, next, reason));
    for (const Event& event : decision.events) {
      plan.events.push_back(binding_event(m_view, binding, event));
    }
    return plan;
  }

  View& m_view;
  BindingState m_state;
  GuardMode m_mode;
};

/// Karmada starts a `Directly` replacement once the old Work is gone, but looks only every 5 s, or
/// when the spec changes. So the task of a copy that `guard` has let go gets a new message then.
/// The task stays, because it keeps a failing workload from returning to that cluster at once.
Plan report_purged_copies(View& view, const Binding& binding) {
  constexpr const char* k_message = "the old copy is gone, so the new one may start";
  BindingTargets next = read_binding_targets(binding);
  bool has_changed = false;
  for (auto& [task, before] : next.evictions) {
    if (task.producer == k_guard_producer && task.purge_mode == PurgeMode::directly &&
        !task.suppress_deletion && task.message != k_message &&
        work_of_binding(view, binding, task.cluster).is_absent()) {
      task.message = k_message;
      has_changed = true;
    }
  }
  return has_changed ? patch_binding_targets(binding, next, k_message) : Plan();
}

}  // namespace

Plan end_holds(View& view, const Binding& binding, GuardMode mode, const Settings& settings) {
  if (Plan plan = report_purged_copies(view, binding); !plan.is_settled()) {
    return plan;
  }
  if (!binding.has_placement() ||
      std::none_of(binding.evictions.begin(), binding.evictions.end(),
                   [](const EvictionTask& task) { return task.is_guard_hold(); })) {
    return HoldEnder::report(view, binding, {});
  }
  const auto fleet = read_fleet_for(view, binding);
  if (fleet.is_unknown()) {
    return Plan::awaiting(fleet.unknown());
  }
  const auto state = read_binding_state(view, binding, **fleet, settings);
  return state.is_unknown() ? Plan::awaiting(state.unknown())
                            : HoldEnder(view, *state, mode).plan();
}

}  // namespace core
