#include <algorithm>

#include <fmt/core.h>

#include "core/controllers/placement/eviction_intent.hpp"
#include "core/controllers/placement/eviction_rollback.hpp"
#include "core/controllers/placement/failover.hpp"
#include "core/helper/policy_schema.hpp"
#include "core/helper/served_type.hpp"
#include "core/interpreter/pod_spec.hpp"
#include "core/removal/references.hpp"
#include "core/removal/requested.hpp"
#include "kubeio/base/text.hpp"

// Completes, cancels or holds a binding's graceful eviction tasks. The counterpart is Karmada's
// graceful eviction controller.
//
// A "frontend" is an object that routes to a workload or selects it: a Service, an Ingress, a
// PodDisruptionBudget or a HorizontalPodAutoscaler. The workload is its "backend".
namespace core {
namespace {

/// How long a copy may wait for the objects that use it to be deleted before the wait is reported.
constexpr Duration k_hold_report_delay = 10s;
/// Each binding is reconciled on its own. Cancelling a workload's eviction and completing the
/// eviction of its frontend both wait this long, and then for the response to any earlier write, so
/// that each sees what the other has written.
constexpr Duration k_write_in_flight = 500ms;

constexpr const char* k_unprotected_volume =
    "a volume that it uses there is not yet protected from deletion";

/// Removes the cluster's eviction task, with no verdict (see `BindingTargets::forget_eviction`).
FailoverDecision forget_task(const BindingState& state, const std::string& cluster) {
  FailoverDecision decision{.next = state.binding_targets};
  decision.next->forget_eviction(cluster);
  return decision;
}

/// Decides what happens next to one eviction in progress, from a cluster that still exists.
class EvictionAssessor {
 public:
  EvictionAssessor(View& view, const BindingState& state, const Eviction& eviction,
                   const Cluster& cluster)
      : m_view(view),
        m_state(state),
        m_guards(state.settings.guards),
        m_eviction(eviction),
        m_task(eviction.task),
        m_cluster(cluster),
        m_intent(stored_intent(state.binding, cluster.name)) {}

  [[nodiscard]] FailoverDecision judge() const {
    if (const auto confirmed = removal::judge_confirmed_eviction(m_task); confirmed.allows()) {
      return end(confirmed);
    }
    if (follows_karmada(m_guards)) {
      return judge_as_karmada();
    }
    const auto is_needless = has_needless_task(m_view, m_state.binding, m_task.cluster);
    if (is_needless.is_unknown()) {
      return {.pending_read = is_needless.unknown()};
    }
    if (*is_needless) {
      return forget_task(m_state, m_task.cluster);
    }
    if (m_task.reason == k_volume_kept_reason || m_task.reason == k_cancelled_reason) {
      return finish(m_intent);
    }
    if (m_task.purge_mode == PurgeMode::never || (is_suppressed() && !m_eviction.before)) {
      return hold("DeletionSuppressed",
                  "its eviction task has suppressDeletion or purgeMode Never");
    }
    if (!m_eviction.before) {
      return adopt();
    }
    const bool is_directly = m_task.purge_mode == PurgeMode::directly;
    if (is_directly && !is_suppressed() && find_work(m_task.cluster) == nullptr) {
      FailoverDecision decision = forget_task(m_state, m_task.cluster);
      decision.events.push_back(removal_event("its Work has gone"));
      return decision;
    }
    const bool is_unreplaced = m_intent.move.replacements.empty() || m_intent.move.needs_only_one;
    if (is_unreplaced && m_guards.needs_destination) {
      if (auto decision = cancel("no other cluster can replace it")) {
        return *decision;
      }
      // The workload can be placed on no cluster, so there is no replacement to wait for.
      // Scheduling may fail only for now, so the copy stays for as long as the policy selects its
      // cluster.
      if (m_state.binding_targets.targets.empty() &&
          why_placement_is_unknown(m_state.binding).empty()) {
        return m_state.schedule_request.placement.selects(m_cluster)
                   ? hold(hold_reasons::k_no_destination, "it cannot be scheduled to any cluster")
                   : finish({removal::Intent::Kind::unwanted, m_state.binding});
      }
    }
    return is_directly ? assess_direct_purge() : assess_graceful_purge();
  }

 private:
  [[nodiscard]] bool is_suppressed() const { return m_task.suppress_deletion.value_or(false); }
  [[nodiscard]] bool is_cluster_unready() const {
    return m_guards.reassesses_on_recovery && !m_cluster.is_ready();
  }
  /// Whether the cluster still has a not-ready or unreachable taint. A cluster becomes Ready a
  /// moment before those taints are removed. An object that was deleted in that moment would be
  /// separated from the rest of its application, whose evictions are then cancelled.
  [[nodiscard]] bool has_stale_taints() const {
    const auto& taints = m_cluster.taints;
    return m_guards.reassesses_on_recovery &&
           std::any_of(taints.begin(), taints.end(), [](const Taint& taint) {
             return taint.effect == "NoSchedule" && taint.is_for_health();
           });
  }
  [[nodiscard]] bool has_evicting_taint() const {
    return eviction_time(m_cluster, m_state.schedule_request.placement, m_state.settings)
        .has_value();
  }
  [[nodiscard]] bool is_barred() const {
    return kubeio::contains(m_state.barred_clusters, m_task.cluster);
  }
  [[nodiscard]] bool is_paused() const {
    return eviction_pause(m_state.fleet, m_guards, m_state.now).is_on;
  }

  [[nodiscard]] const WorkSummary* find_work(const std::string& cluster) const {
    const auto& works = m_state.works;
    const auto found = std::find_if(works.begin(), works.end(), [&](const WorkSummary& work) {
      return work.cluster == cluster;
    });
    return found == works.end() ? nullptr : &*found;
  }

  /// Whether the cluster is Ready and the cause of the eviction is gone.
  [[nodiscard]] bool has_recovered() const {
    if (!m_guards.reassesses_on_recovery || !m_cluster.is_ready() || is_barred()) {
      return false;
    }
    if (m_task.reason == k_application_reason) {
      return m_state.binding.health_in(m_task.cluster) == Health::healthy;
    }
    return (m_task.reason == k_taint_reason || m_task.reason == k_replacement_started_reason) &&
           !has_evicting_taint();
  }

  [[nodiscard]] FailoverDecision hold(const char* reason, const std::string& why) const {
    return {.holds = {{reason, fmt::format("the old copy stays on {}: {}", m_task.cluster, why)}}};
  }

  /// Waits until `fact` has been true for `duration`. Returns `nullopt` once it has.
  [[nodiscard]] std::optional<FailoverDecision> wait_for(const char* fact,
                                                         Duration duration) const {
    const Duration left = m_view.since(fact) + duration - m_view.now();
    if (left <= 0s) {
      return std::nullopt;
    }
    return FailoverDecision{.requeue_at = m_state.now + left};
  }

  /// Like `wait_for`, but also waits until the cache shows what this process had written to the
  /// namespace's bindings when `fact` became true.
  [[nodiscard]] std::optional<FailoverDecision> wait_for_writes(const char* fact,
                                                                Duration duration) const {
    auto wait = wait_for(fact, duration);
    if (!wait && m_view.has_unanswered_write(k_control_plane, m_state.binding.type(),
                                             m_state.binding.object.ns(), m_view.since(fact))) {
      return FailoverDecision{.requeue_at = m_state.now + k_write_in_flight};
    }
    return wait;
  }

  [[nodiscard]] FailoverDecision amend(const Eviction& amended) const {
    BindingTargets binding_targets = m_state.binding_targets;
    binding_targets.amend_eviction(amended);
    return {.next = binding_targets};
  }

  [[nodiscard]] Event removal_event(const std::string& why) const {
    return {"Evicted", fmt::format("the old copy on {} is deleted: {}", m_task.cluster, why)};
  }

  [[nodiscard]] FailoverDecision end(const removal::Verdict& verdict) const {
    const std::string claims = removal::note_on_claims_left(m_view, m_cluster, m_state.binding);
    FailoverDecision decision{.next = m_state.binding_targets,
                              .events = {removal_event(verdict.why() + claims)}};
    decision.next->end_eviction(m_task.cluster, verdict);
    return decision;
  }

  /// Waits for the informer to show the Works of the replacements that `proposal` drops. Such a
  /// Work may be being created right now. If the eviction were cancelled before that Work is seen,
  /// the Work would be deleted without being checked by core/removal.
  [[nodiscard]] std::optional<FailoverDecision> wait_for_works(
      const BindingTargets& proposal) const {
    const auto dropped = target_names(m_state.binding_targets.targets, proposal.targets);
    const auto is_seen = [&](const std::string& cluster) { return find_work(cluster) != nullptr; };
    const WorkSummary* old = find_work(m_task.cluster);
    const bool is_blocked = m_task.blocks_replacement() && old != nullptr && !old->terminating;
    if (is_blocked || std::all_of(dropped.begin(), dropped.end(), is_seen)) {
      return std::nullopt;
    }
    return wait_for("a replacement has no Work", k_max_informer_lag);
  }

  [[nodiscard]] std::optional<FailoverDecision> cancel(const std::string& why) const {
    const auto proposal = restored_targets(m_state, m_eviction);
    if (!proposal) {
      return std::nullopt;
    }
    if (is_barred()) {
      return hold(hold_reasons::k_no_destination, why);
    }
    if (auto wait = wait_for_works(*proposal)) {
      return wait;
    }
    const auto binding_targets = keep_replacements(m_view, m_state, *proposal);
    if (binding_targets.is_unknown()) {
      return FailoverDecision{.pending_read = binding_targets.unknown()};
    }
    return FailoverDecision{
        .next = *binding_targets,
        .events = {{"EvictionCancelled",
                    fmt::format("the eviction is cancelled, and the copy stays on {}: {}",
                                m_task.cluster, why)}}};
  }

  /// Cancels the eviction if the cluster has recovered. Returns `nullopt` if it has not, if a
  /// frontend of the workload has already left the cluster, or if the old targets cannot be
  /// restored.
  [[nodiscard]] std::optional<FailoverDecision> cancel_if_recovered(const std::string& why) const {
    if (!has_recovered()) {
      return std::nullopt;
    }
    const auto has_left = m_guards.keeps_applications_whole
                              ? removal::has_frontend_moved(m_view, m_intent, m_task.cluster,
                                                            m_task.created.value_or(m_state.now))
                              : false;
    if (has_left.is_unknown()) {
      return FailoverDecision{.pending_read = has_left.unknown()};
    }
    auto decision =
        *has_left ? std::nullopt : cancel("the cause of the eviction is gone, and " + why);
    if (decision && decision->next) {
      return wait_for_writes("it returns", k_write_in_flight).value_or(*decision);
    }
    return decision;
  }

  [[nodiscard]] removal::Assessor assessor() const {
    return stored_assessor(m_view, m_cluster, {.guards = m_guards});
  }

  [[nodiscard]] FailoverDecision hold_for(const removal::Verdict& verdict) const {
    using removal::Reason;
    switch (verdict.reason()) {
      case Reason::volumes:
      case Reason::contents:
        return hold(k_volume_kept_reason,
                    verdict.why() +
                        ", and there is no opt-in (the annotation "
                        "musterctl.karmada.io/delete-volumes-on-failover=true)");
      case Reason::unchecked:
        return hold(hold_reasons::k_unchecked, verdict.why());
      case Reason::needed:
        return hold(hold_reasons::k_still_needed, verdict.why());
      case Reason::awaiting_dependents:
        // This wait is usually short, so at first it causes no condition and no Event.
        return wait_for("it goes last", k_hold_report_delay)
            .value_or(hold(hold_reasons::k_still_needed, verdict.why()));
      default:
        break;
    }
    if (m_state.now >= deadline()) {
      return hold(hold_reasons::k_stuck, "the eviction has timed out, and " + verdict.why());
    }
    FailoverDecision decision = hold("AwaitingReplacement", verdict.why());
    decision.requeue_at = deadline();
    return decision;
  }

  /// Delays the deletion of a frontend's old copy. The frontend must not leave the cluster just as
  /// its backend's eviction is cancelled. The wait is longer under `Directly`, where the backend
  /// returns to a recovered cluster whatever the state of its replacement.
  [[nodiscard]] std::optional<FailoverDecision> wait_for_backend() const {
    // A cluster is Ready a moment before the taints of its outage are removed.
    const bool stays_tainted =
        has_evicting_taint() &&
        m_state.now >= m_cluster.ready.value_or(Condition()).since + k_max_informer_lag;
    if (!removal::is_frontend_kind(m_state.binding.resource.kind) ||
        m_task.reason == k_cancelled_reason || stays_tainted) {
      return std::nullopt;
    }
    return wait_for_writes("its backend may return", m_state.binding.purges_directly()
                                                         ? k_max_informer_lag
                                                         : k_write_in_flight);
  }

  /// A workload and its frontend can each be placed where the other has an old copy. If both
  /// evictions were cancelled, the two would swap clusters, so the frontend gets to return first.
  [[nodiscard]] std::optional<FailoverDecision> wait_for_frontend() const {
    const auto may_follow =
        has_recovered() ? removal::may_frontend_follow(m_view, m_intent, m_task.cluster) : false;
    if (may_follow.is_unknown()) {
      return FailoverDecision{.pending_read = may_follow.unknown()};
    }
    return *may_follow ? wait_for("its frontend may follow", 2 * k_max_informer_lag) : std::nullopt;
  }

  /// Ends the eviction, which deletes the old copy, as soon as core/removal allows that.
  [[nodiscard]] FailoverDecision finish(const removal::Intent& intent) const {
    if (is_cluster_unready()) {
      return m_task.reason == k_volume_kept_reason
                 ? hold(k_volume_kept_reason, "failover deletes no volume without an opt-in")
                 : hold(hold_reasons::k_cluster_unready,
                        "whether to delete it is decided when that cluster is Ready again");
    }
    if (is_paused()) {
      return hold(hold_reasons::k_too_many_unready, "too many clusters are unready");
    }
    const auto verdict = assessor().judge(intent);
    if (verdict.is_unknown()) {
      return {.pending_read = verdict.unknown()};
    }
    if (verdict->allows()) {
      if (auto wait = wait_for_backend()) {
        return *wait;
      }
      return has_unprotected_dependency() ? hold(k_volume_kept_reason, k_unprotected_volume)
                                          : end(*verdict);
    }
    // Cancel the eviction if this copy has to stay for another object: one that is still placed on
    // the cluster, or one whose replacement is still not healthy at the deadline. That object may
    // have no eviction of its own to cancel, as with a Service that is placed on every cluster.
    const bool awaits_other = verdict->reason() == removal::Reason::needed &&
                              verdict->root() == removal::Reason::awaiting_replacement;
    if (verdict->root() == removal::Reason::placed || (awaits_other && m_state.now >= deadline())) {
      if (auto wait = wait_for_frontend()) {
        return *wait;
      }
      if (auto decision = cancel_if_recovered(verdict->why())) {
        return *decision;
      }
    }
    if (verdict->is_for_data() && verdict->reason() != removal::Reason::needed &&
        m_task.reason != k_volume_kept_reason) {
      Eviction kept = m_eviction;
      kept.task.purge_mode = PurgeMode::never;
      kept.task.reason = k_volume_kept_reason;
      kept.task.suppress_deletion = true;
      return amend(kept);
    }
    FailoverDecision decision = hold_for(*verdict);
    if (awaits_other && m_state.now < deadline() && has_recovered()) {
      decision.requeue_by(deadline());
    }
    return decision;
  }

  [[nodiscard]] bool has_unprotected_dependency() const {
    return kubeio::contains(m_state.unprotected_dependency_clusters, m_task.cluster);
  }

  [[nodiscard]] Time deadline() const {
    return m_task.deadline(m_state.now, m_state.settings.graceful_eviction_timeout);
  }

  /// Karmada's rule. In every purge mode a task lasts until it times out, or until the binding is
  /// scheduled and all of its targets are reported healthy, whether or not they are replacements.
  [[nodiscard]] FailoverDecision judge_as_karmada() const {
    if (is_suppressed()) {
      return {};
    }
    if (!m_task.created) {
      Eviction stamped = m_eviction;
      stamped.task.created = m_state.now;
      return amend(stamped);
    }
    if (m_state.now >= deadline()) {
      return end(removal::judge_as_karmada(m_guards, "the eviction has timed out"));
    }
    if (m_state.is_scheduled_here && m_state.are_targets_healthy() &&
        m_state.schedule(m_state.schedule_request).succeeded()) {
      return end(removal::judge_as_karmada(m_guards, "every target is healthy"));
    }
    return {.requeue_at = deadline()};
  }

  /// Adopts a task that Karmada created, which lacks the targets from before the eviction. For a
  /// workload that is not divided, those are the targets whose Works are older than the task.
  [[nodiscard]] FailoverDecision adopt() const {
    Eviction adopted{m_task, std::vector<TargetCluster>{{m_task.cluster, m_task.replicas}}};
    const Time created = m_task.created.value_or(m_state.now);
    const auto& targets = m_state.binding_targets.targets;
    const bool is_replaced = total_replicas(targets) >= m_state.schedule_request.replicas;
    for (const TargetCluster& target : targets) {
      const WorkSummary* work = find_work(target.name);
      const bool has_older_work = work != nullptr && work->created < created - 1s;
      // For a divided workload, a target's earlier replica count is lost once the target has been
      // given more. The current counts are the earlier ones only while replicas are still missing.
      if (m_state.schedule_request.is_divided() ? !is_replaced : has_older_work) {
        adopted.before->push_back(target);
      }
    }
    adopted.task.created = created;
    if (m_state.is_data) {
      adopted.task.purge_mode = PurgeMode::gracefully;
    }
    if (adopted.task.purge_mode != PurgeMode::directly &&
        (m_guards.reassesses_on_recovery || m_guards.make_before_break)) {
      adopted.task.suppress_deletion = true;
    }
    return amend(adopted);
  }

  /// `purgeMode: Gracefully`: the old copy is deleted only after the replacement is healthy.
  [[nodiscard]] FailoverDecision assess_graceful_purge() const {
    const auto replacement = assessor().judge_replacement(m_intent);
    if (replacement.is_unknown()) {
      return {.pending_read = replacement.unknown()};
    }
    if (replacement->allows()) {
      if (m_task.reason == k_replacement_started_reason && !is_cluster_unready() &&
          !are_ready(m_state.fleet, m_intent.move.replacements)) {
        return hold("AwaitingReplacement", "a replacement cluster is not Ready");
      }
      return finish(m_intent);
    }
    if (replacement->reason() != removal::Reason::unchecked) {
      if (auto decision = cancel_if_recovered(replacement->why())) {
        return *decision;
      }
    }
    if (!m_guards.make_before_break && m_state.now >= deadline()) {
      return finish({removal::Intent::Kind::unwanted, m_state.binding});
    }
    return hold_for(*replacement);
  }

  [[nodiscard]] FailoverDecision with_suppression() const {
    Eviction amended = m_eviction;
    amended.task.suppress_deletion = true;
    return amend(amended);
  }

  [[nodiscard]] FailoverDecision start_replacement() const {
    Eviction amended = m_eviction;
    amended.task.reason = k_out_of_service_reason;
    FailoverDecision decision = amend(amended);
    decision.events.push_back(
        {k_out_of_service_reason,
         fmt::format("the new copy starts: {} is declared out of service", m_task.cluster)});
    return decision;
  }

  /// `purgeMode: Directly`: no new copy starts while the old Work exists. The old Work stays for as
  /// long as the task has `suppressDeletion: true`.
  [[nodiscard]] FailoverDecision assess_direct_purge() const {
    if (auto decision = cancel_if_recovered("no replacement has started")) {
      return *decision;
    }
    if (!is_suppressed()) {
      return is_cluster_unready() ? with_suppression() : FailoverDecision();
    }
    if (is_cluster_unready() && m_task.blocks_replacement() && m_cluster.is_out_of_service()) {
      return start_replacement();
    }
    if (is_cluster_unready() || has_stale_taints()) {
      return m_task.blocks_replacement()
                 ? hold(hold_reasons::k_cluster_unready,
                        "it is deleted when that cluster is Ready again, and the new copy starts "
                        "only after that")
                 : hold(k_out_of_service_reason, "it is deleted when that cluster is Ready again");
    }
    if (has_unprotected_dependency()) {
      return hold(k_volume_kept_reason, k_unprotected_volume);
    }
    if (is_paused() || !are_ready(m_state.fleet, m_intent.move.replacements)) {
      return hold("AwaitingReplacement",
                  "a replacement cluster is not Ready, or too many clusters are unready");
    }
    const auto verdict = assessor().judge(m_intent);
    if (verdict.is_unknown()) {
      return {.pending_read = verdict.unknown()};
    }
    if (!verdict->allows()) {
      return may_exist_twice(*verdict) ? made_graceful() : hold_for(*verdict);
    }
    FailoverDecision decision{.next = m_state.binding_targets,
                              .events = {removal_event("purgeMode is Directly")}};
    decision.next->lift_suppression(m_task.cluster, *verdict);
    return decision;
  }

  /// Whether a `Directly` eviction should become graceful, because the old copy is still needed and
  /// runs no pods. For example, a ConfigMap that stays for one workload must still reach the
  /// cluster to which another workload has moved.
  [[nodiscard]] bool may_exist_twice(const removal::Verdict& verdict) const {
    const TemplateRef& resource = m_state.binding.resource;
    return verdict.reason() == removal::Reason::needed && is_built_in(resource.api_version) &&
           pod_spec_path(resource.api_version, resource.kind) == nullptr;
  }

  [[nodiscard]] FailoverDecision made_graceful() const {
    Eviction amended = m_eviction;
    amended.task.purge_mode = PurgeMode::gracefully;
    return amend(amended);
  }

  View& m_view;
  const BindingState& m_state;
  const Guards& m_guards;
  const Eviction& m_eviction;
  const EvictionTask& m_task;
  const Cluster& m_cluster;
  removal::Intent m_intent;
};

}  // namespace

void FailoverDecision::merge(FailoverDecision later) {
  check_invariant(!next, "failover made two changes to a binding in one reconcile");
  next = std::move(later.next);
  events = std::move(later.events);
  holds.insert(holds.end(), later.holds.begin(), later.holds.end());
  requeue_by(later.requeue_at);
  pending_read = pending_read ? pending_read : later.pending_read;
}

FailoverDecision assess_eviction(View& view, const BindingState& state, const Eviction& eviction) {
  const std::string& name = eviction.task.cluster;
  const Cluster* cluster = find_cluster(state.fleet, name);
  if (cluster == nullptr || cluster->object.is_terminating() ||
      state.binding_targets.is_target(name)) {
    return forget_task(state, name);
  }
  FailoverDecision decision = EvictionAssessor(view, state, eviction, *cluster).judge();
  if (!decision.holds.empty()) {
    decision.requeue_by(eviction_pause(state.fleet, state.settings.guards, state.now).requeue_at);
  }
  return decision;
}

FailoverDecision assess_evictions(View& view, const BindingState& state) {
  FailoverDecision all;
  for (const Eviction& eviction : state.binding_targets.evictions) {
    if (eviction.task.reason != k_parent_evicted_reason && !all.next) {
      all.merge(assess_eviction(view, state, eviction));
    }
  }
  return all;
}

}  // namespace core
