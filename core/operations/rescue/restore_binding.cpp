#include "core/operations/rescue/restore_binding.hpp"

#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "core/api/names.hpp"
#include "core/controllers/placement/binding_state.hpp"
#include "core/controllers/placement/eviction_intent.hpp"
#include "core/controllers/placement/eviction_rollback.hpp"
#include "core/controllers/placement/schedule_controller.hpp"
#include "core/election/leases.hpp"
#include "core/helper/find_template.hpp"
#include "core/helper/find_work.hpp"
#include "core/helper/object_edit.hpp"
#include "core/helper/policy_schema.hpp"
#include "core/helper/served_type.hpp"
#include "core/operations/drain/destination.hpp"
#include "core/operations/rescue/hold.hpp"
#include "core/operations/rescue/joint_drain.hpp"
#include "core/operations/rescue/scheduler_queue.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

/// Whether musterctl's controllers run this control plane, rather than Karmada's. musterctl holds
/// the controller-manager's and the scheduler's Lease under the same identity. Without leader
/// election there are no Leases, and the sign is that only musterctl stores `Eviction::before` for
/// an eviction.
Required<bool> is_run_by_musterctl(View& view, const Eviction* pending) {
  std::vector<std::string> holders;
  for (const char* name : {k_manager_lease, k_scheduler_lease}) {
    const auto lease = find_latest_lease(view, name);
    if (lease.is_unknown()) {
      return lease.unknown();
    }
    if (lease.is_present() && lease_expiry(*lease)) {
      holders.push_back(lease->text("spec.holderIdentity"));
    }
  }
  return holders.size() == 2
             ? holders[0] == holders[1]
             : pending != nullptr && pending->before && !is_rescue_hold(pending->task);
}

/// Whether the old copy may be deleted: now, once the member is Ready, or once the objects that use
/// the copy have been deleted.
bool is_replaced(const removal::Verdict& verdict) {
  return verdict.allows() || verdict.reason() == removal::Reason::member_unready ||
         verdict.reason() == removal::Reason::awaiting_dependents;
}

/// Decides whether to put the member back in one binding's targets, and plans the write.
class BindingRestorer {
 public:
  BindingRestorer(View& view, const BindingState& state, const Cluster& member,
                  const std::optional<Object>& work)
      : m_view(view),
        m_state(state),
        m_member(member),
        m_has_work(work.has_value()),
        m_is_work_terminating(work && work->is_terminating()),
        m_pending(state.binding_targets.eviction_from(member.name)),
        m_task(m_pending != nullptr
                   ? m_pending->task
                   : EvictionTask{.cluster = member.name,
                                  .replicas = work ? summarise_work(*work).replicas : 0}),
        m_is_abandoned_drain(is_abandoned_drain(m_task, member)) {
    for (const WorkSummary& copy : state.works) {
      if (!copy.terminating &&
          find_target(state.binding_targets.targets, copy.cluster) != nullptr) {
        m_copies[copy.cluster] = copy;
      }
    }
  }

  /// What `rescue` means to do with the copy on the member, as input for `removal::Assessor`.
  [[nodiscard]] removal::Intent intent() const {
    using Kind = removal::Intent::Kind;
    const Binding& binding = m_state.binding;
    if (m_task.suppress_deletion == false || is_held_by_others()) {
      return stored_intent(binding, m_member.name);
    }
    if (objection()) {
      return {Kind::unwanted, binding};
    }
    if (with_cluster_restored(m_state, m_member.name, m_task.replicas)) {
      return {Kind::stays, binding};
    }
    if (binding.clusters.empty()) {
      return {Kind::unwanted, binding};
    }
    return m_is_abandoned_drain
               ? stored_intent(binding, m_member.name)
               : removal::Intent{Kind::moves, binding,
                                 move_since(binding, earlier_targets(true), m_task)};
  }

  [[nodiscard]] Required<RescueDecision> judge(const RescueOptions& options,
                                               removal::Assessor& assessor) const {
    if (m_task.suppress_deletion == false) {
      return RescueDecision{
          RescueVerdict::unwanted,
          "someone has confirmed its deletion by setting suppressDeletion: false in "
          "its eviction task"};
    }
    if (is_held_by_others()) {
      return RescueDecision{RescueVerdict::held, "its eviction suppresses the deletion"};
    }
    if (const auto why = objection()) {
      return unwanted(assessor,
                      fmt::format("its policy does not select {}, which {}", m_member.name, *why));
    }
    if (const auto later = member_left_later(m_state, m_member.name, options.cancelled_together)) {
      return RescueDecision{
          RescueVerdict::wanted, "the drain is cancelled",
          Plan::waiting({.cluster = m_member.name,
                         .object = describe_template(m_state.binding.resource),
                         .cause = "its later move off " + *later + " has to be undone first",
                         .next = "run the same command again"})};
    }
    if (const auto binding_targets =
            with_cluster_restored(m_state, m_member.name, m_task.replicas)) {
      return put_back(*binding_targets, "nothing has replaced it");
    }
    if (m_state.binding_targets.targets.empty()) {
      return unwanted(assessor, "its policy gives it no replicas there");
    }
    return assess_replacement(options, assessor);
  }

  /// See `reconstruct_eviction`.
  [[nodiscard]] std::optional<Eviction> eviction() const {
    if (objection() && why_placement_is_unknown(m_state.binding).empty()) {
      return std::nullopt;
    }
    std::vector<TargetCluster> before = m_state.binding_targets.targets;
    if (before.empty() || with_cluster_restored(m_state, m_member.name, m_task.replicas)) {
      before.push_back({m_member.name, share()});
    } else {
      before = earlier_targets(false);
    }
    return Eviction{m_task, std::move(before)};
  }

 private:
  /// See `members_returning_with`.
  using Companions = std::vector<const Cluster*>;

  [[nodiscard]] bool is_held_by_others() const {
    return is_suppressed() && !is_ours() &&
           (m_task.purge_mode == PurgeMode::never || m_task.reason != k_taint_reason);
  }

  [[nodiscard]] bool is_ours() const {
    return m_task.purge_mode != PurgeMode::never && is_for_rescue_to_end(m_task, m_member);
  }

  [[nodiscard]] Required<RescueDecision> unwanted(removal::Assessor& assessor,
                                                  const std::string& why) const {
    if (!is_ours()) {
      return RescueDecision{RescueVerdict::unwanted, why};
    }
    const auto verdict = assessor.judge({removal::Intent::Kind::unwanted, m_state.binding});
    if (verdict.is_unknown()) {
      return verdict.unknown();
    }
    return verdict->is_for_data() || (!verdict->allows() && m_is_abandoned_drain)
               ? RescueDecision{RescueVerdict::held, verdict->why()}
               : RescueDecision{RescueVerdict::unwanted, why,
                                release_copy(m_view, m_state.binding, m_member.name, *verdict)};
  }

  /// Whether the task protects the copy. A Work can be terminating despite `suppressDeletion`,
  /// since Karmada ignores that field in a `Directly` eviction.
  [[nodiscard]] bool is_suppressed() const {
    return m_task.suppress_deletion.value_or(false) && !m_is_work_terminating;
  }

  /// Returns why none of the policy's affinities accepts the member, or nothing if one does. The
  /// member's readiness and taints are ignored.
  [[nodiscard]] std::optional<std::string> objection() const {
    ScheduleRequest schedule_request = m_state.schedule_request;
    schedule_request.excluded_clusters.clear();
    schedule_request.current.push_back({m_member.name});
    std::optional<std::string> why;
    for (const ClusterAffinity& affinity : schedule_request.placement.affinities) {
      why = filter_cluster(schedule_request, affinity, m_member, {});
      if (!why) {
        break;
      }
    }
    return why;
  }

  /// Returns the binding's targets before the eviction. Karmada does not store them, so unless
  /// musterctl has, they are inferred from the Works' creation times. For a divided workload,
  /// `keeps_others` keeps some replicas on each other cluster that had the workload before. Without
  /// `keeps_others`, the member is the only target.
  ///
  /// `EvictionAssessor::adopt` asks which targets are older than a pending task. Here the task may
  /// be gone, and the result must make room for the member: one target, or some replicas, give way.
  [[nodiscard]] std::vector<TargetCluster> earlier_targets(bool keeps_others) const {
    if (m_pending != nullptr && m_pending->before) {
      return *m_pending->before;
    }
    if (m_is_abandoned_drain && !m_state.schedule_request.is_divided()) {
      return targets_before(m_state.binding, *m_pending);
    }
    const auto made = [&](const TargetCluster& target) {
      return m_copies.contains(target.name) ? m_copies.at(target.name).created : Time::max();
    };
    std::vector<TargetCluster> others = m_state.binding_targets.targets;
    if (!m_state.schedule_request.is_divided()) {
      check_invariant(!others.empty(), "a binding without targets has no replacement to give up");
      others.erase(
          std::max_element(others.begin(), others.end(),
                           [&](const auto& a, const auto& b) { return made(a) < made(b); }));
    } else {
      std::erase_if(others, [&](const TargetCluster& target) {
        return !keeps_others || !m_copies.contains(target.name) ||
               (!is_replacement_blocked() && made(target) >= m_task.created.value_or(Time::max()));
      });
      for (TargetCluster& target : others) {
        const std::int64_t had = is_replacement_blocked() ? m_copies.at(target.name).replicas : 1;
        target.replicas = std::min(std::max<std::int64_t>(had, 1), target.replicas);
      }
    }
    others.push_back({m_member.name, share()});
    return others;
  }

  [[nodiscard]] std::int64_t share() const {
    const ScheduleRequest& schedule_request = m_state.schedule_request;
    return schedule_request.is_divided()
               ? std::min(std::max<std::int64_t>(m_task.replicas, 1), schedule_request.replicas)
               : schedule_request.replicas;
  }

  /// Whether the replacement cannot have started. Under `purgeMode: Directly`, no other Work is
  /// created or changed while the old Work exists.
  [[nodiscard]] bool is_replacement_blocked() const {
    return m_task.blocks_replacement() && m_has_work;
  }

  /// Returns the binding's targets with the eviction rolled back, or nothing if the policy would
  /// give the member no replicas. The evictions from `companions` are rolled back with it.
  [[nodiscard]] std::optional<BindingTargets> taken_back(const Companions& companions) const {
    const auto returns_too = [&](const EvictionTask& task) {
      return is_displaced_by_drain(task, m_member) ||
             std::any_of(companions.begin(), companions.end(), [&](const Cluster* other) {
               return task.cluster == other->name || is_displaced_by_drain(task, *other);
             });
    };
    for (const bool keeps_others : {true, false}) {
      Eviction eviction{m_task, earlier_targets(keeps_others)};
      for (const Cluster* other : companions) {
        if (find_target(*eviction.before, other->name) == nullptr) {
          eviction.before->push_back(
              {other->name, m_state.binding.eviction_from(other->name)->replicas});
        }
      }
      eviction.task.replicas = share();
      BindingState state = m_state;
      state.binding_targets.forget_eviction(m_member.name);
      for (Eviction& other : state.binding_targets.evictions) {
        if (returns_too(other.task)) {
          other.task.reason = k_displaced_reason;
          other.before = eviction.before;
        }
      }
      state.binding_targets.evictions.push_back(eviction);
      if (auto binding_targets = restored_targets(state, eviction)) {
        return binding_targets;
      }
    }
    return std::nullopt;
  }

  [[nodiscard]] bool has_started(const removal::Move& move) const {
    return !is_replacement_blocked() &&
           std::any_of(move.replacements.begin(), move.replacements.end(),
                       [&](const auto& name) { return m_copies.contains(name); });
  }

  [[nodiscard]] RescueDecision hold(RescueVerdict verdict, const std::string& why) const {
    return {verdict, why, hold_copy(m_view, m_state.binding, m_task, earlier_targets(true), why),
            true};
  }

  [[nodiscard]] Required<RescueDecision> take_back(const std::string& why,
                                                   const Companions& companions) const {
    const auto proposal = taken_back(companions);
    if (!proposal) {
      RescueDecision held = hold(RescueVerdict::replacing,
                                 why + "; its policy gives it no replicas on " + m_member.name);
      held.still_drained = members_still_drained(m_state, m_member.name);
      return held;
    }
    const auto binding_targets = keep_replacements(m_view, m_state, *proposal);
    return binding_targets.is_unknown() ? binding_targets.unknown()
                                        : put_back(*binding_targets, why);
  }

  [[nodiscard]] Plan release(const removal::Verdict& verdict) const {
    if (verdict.reason() == removal::Reason::awaiting_dependents && m_is_abandoned_drain) {
      return Plan::waiting(
          {.cluster = m_member.name,
           .object = describe_template(m_state.binding.resource),
           .cause = "its move cannot be undone, and is not finished yet: " + verdict.why(),
           .next = "run the same command again"});
    }
    return release_copy(m_view, m_state.binding, m_member.name, verdict);
  }

  [[nodiscard]] Required<RescueDecision> assess_replacement(const RescueOptions& options,
                                                            removal::Assessor& assessor) const {
    const removal::Intent own = intent();
    const auto verdict = assessor.judge(own);
    const auto has_left = removal::has_frontend_moved(m_view, own, m_member.name,
                                                      m_task.created.value_or(m_state.now),
                                                      removal::Front::users_too);
    const auto companions = m_is_abandoned_drain
                                ? members_returning_with(m_view, m_state, m_member.name)
                                : Companions();
    if (const Unknown* unknown = first_unknown(verdict, has_left, companions)) {
      return *unknown;
    }
    // While the member is not Ready, a replacement that has started may be the only copy that can
    // serve, so giving it up takes `--take-back`.
    const bool may_return = m_has_work && !*has_left &&
                            (m_member.is_ready() || options.take_back || !has_started(own.move));
    // A cancelled drain is rolled back even if the member has no Work, since the drain may have
    // begun before that Work was created.
    const bool returns_without_work = !m_has_work && !*has_left && is_suppressed();
    const bool is_cancelled =
        m_is_abandoned_drain && m_member.is_ready() && (may_return || returns_without_work);
    // If the move is complete and the member would get no replicas back, the move is finished
    // instead.
    if (is_cancelled && (!is_replaced(*verdict) || taken_back(*companions))) {
      return take_back("the drain is cancelled", *companions);
    }
    // No controller ends an abandoned drain's task, so the user has to run the command again once
    // the member is Ready.
    if (m_is_abandoned_drain && verdict->reason() == removal::Reason::member_unready) {
      return RescueDecision{RescueVerdict::held, verdict->why()};
    }
    if (is_replaced(*verdict) && !is_replacement_blocked()) {
      return RescueDecision{RescueVerdict::replaced,
                            "its replacement is healthy on " +
                                kubeio::join(own.move.replacements, ", ") +
                                removal::note_on_claims_left(m_view, m_member, own.binding),
                            is_ours() ? release(*verdict) : Plan()};
    }
    if (!m_has_work) {
      return RescueDecision{RescueVerdict::replacing, verdict->why()};
    }
    if (verdict->is_for_data() && !is_replacement_blocked()) {
      return hold(RescueVerdict::wanted, verdict->why());
    }
    // A built-in object without replicas, such as a ConfigMap, returns with its application. That
    // is safe because its replacement is kept for as long as something uses the replacement.
    const bool follows = verdict->root() == removal::Reason::placed && own.binding.replicas == 0 &&
                         is_built_in(own.binding.resource.api_version);
    if (may_return || follows) {
      return take_back(
          is_replacement_blocked() ? "its replacement has not started" : verdict->why(),
          *companions);
    }
    return hold(verdict->is_temporary() ? RescueVerdict::replacing : RescueVerdict::wanted,
                verdict->why());
  }

  [[nodiscard]] Required<RescueDecision> put_back(const BindingTargets& binding_targets,
                                                  const std::string& why) const {
    const auto due = eviction_time(m_member, m_state.schedule_request.placement, m_state.settings);
    if (due && *due <= m_state.now) {
      return is_suppressed()
                 ? RescueDecision{RescueVerdict::held, "its eviction suppresses the deletion"}
                 : RescueDecision{
                       RescueVerdict::blocked,
                       why +
                           ", and it cannot be put back until the member's NoExecute taint is "
                           "removed; "
                           "until then, guard or rescue --all can hold a copy that still exists"};
    }
    const auto under_musterctl = is_run_by_musterctl(m_view, m_pending);
    if (under_musterctl.is_unknown()) {
      return under_musterctl.unknown();
    }
    const auto dropped = target_names(m_state.binding_targets.targets, binding_targets.targets);
    RescueDecision result{
        .verdict = RescueVerdict::wanted, .reason = why, .gives_up_replacement = !dropped.empty()};
    if (!*under_musterctl && !dropped.empty()) {
      result.plan =
          keep_dependencies(m_view, m_state.binding, dropped, cancelled_task("", m_state.now));
    }
    if (result.plan.is_settled()) {
      result.plan = write(binding_targets, why, *under_musterctl);
    }
    const auto warn = [&](std::string text) {
      result.plan.notes.push_back({.cluster = m_member.name,
                                   .object = describe_template(m_state.binding.resource),
                                   .reason = std::move(text)});
    };
    if (due) {
      warn("a NoExecute taint evicts it again when its toleration ends, at " +
           kubeio::format_time(*due));
    }
    if (m_task.reason == k_application_reason) {
      warn("its policy's failover.application evicts it again if it stays unhealthy");
    }
    return result;
  }

  [[nodiscard]] Plan write(const BindingTargets& binding_targets, const std::string& why,
                           bool under_musterctl) const {
    const Binding& binding = m_state.binding;
    const std::string message = fmt::format("it stays on {}: {}", m_member.name, why);
    Json json = binding.object.json();
    // If the scheduler has yet to write an affinity name to the status, replace that pending name.
    // The old name would move the workload off the member again.
    if (has_pending_status(binding)) {
      set_pending_affinity(json, binding_targets.affinity);
    } else if (binding_targets.affinity != m_state.binding_targets.affinity) {
      // Karmada's scheduler starts from the affinity name in the status, and only a change of the
      // spec triggers it, so the status is written first. musterctl's scheduler is triggered by
      // either change, so for it both go into one write.
      if (!under_musterctl) {
        return restore_affinity_name(m_view, binding, m_member.name, binding_targets.affinity,
                                     message);
      }
      set_pending_affinity(json, binding_targets.affinity);
    }
    // Remove a reschedule request that the drain made and the scheduler has yet to handle, since it
    // would move the workload off the member again.
    if (m_state.schedule_request.fresh && m_is_abandoned_drain) {
      json["spec"].erase("rescheduleTriggeredAt");
    }
    write_binding_targets(json, binding_targets);
    Plan plan = patch_if_changed(binding, json, message);
    plan.events.push_back(
        event_step(binding.type(), binding.object, {"Rescued", message}, m_state.now));
    return plan;
  }

  View& m_view;
  const BindingState& m_state;
  const Cluster& m_member;
  bool m_has_work;
  bool m_is_work_terminating;                   ///< The member's Work is terminating.
  std::map<std::string, WorkSummary> m_copies;  ///< The targets' Works that are not terminating.
  const Eviction* m_pending;
  /// The pending eviction task. If the eviction has already ended, a task that is reconstructed
  /// from the Work.
  EvictionTask m_task;
  bool m_is_abandoned_drain;
};

Required<removal::Intent> rescue_intent(View& view, const Fleet& fleet, const Cluster& member,
                                        const Binding& binding) {
  using Kind = removal::Intent::Kind;
  const auto resource = template_of(view, binding);
  const auto work = work_of_binding(view, binding, member.name);
  if (const Unknown* unknown = first_unknown(resource, work)) {
    return *unknown;
  }
  if (resource.is_absent() || binding.object.is_terminating()) {
    return removal::Intent{Kind::unwanted, binding};
  }
  if (!binding.has_placement()) {
    return removal::Intent{Kind::moves, binding, {.waives_replacement = true}};
  }
  if (binding.is_target(member.name) || !why_placement_is_unknown(binding).empty()) {
    return removal::Intent{Kind::stays, binding};
  }
  const auto state = read_binding_state(view, binding, fleet, k_evicting_settings);
  if (state.is_unknown()) {
    return state.unknown();
  }
  return BindingRestorer(view, *state, member,
                         work.is_present() ? std::optional(*work) : std::nullopt)
      .intent();
}

}  // namespace

removal::Assessor rescue_assessor(View& view, const Fleet& fleet, const Cluster& member) {
  return {view,
          member,
          {.ignores_departing_works = true, .member_access = removal::MemberAccess::optional},
          [&](const Binding& binding) { return rescue_intent(view, fleet, member, binding); }};
}

std::optional<Eviction> reconstruct_eviction(View& view, const BindingState& state,
                                             const Cluster& member, const Object& work) {
  return BindingRestorer(view, state, member, work).eviction();
}

Required<RescueDecision> classify_binding(View& view, const Fleet& fleet, const Cluster& member,
                                          const Binding& binding, const std::optional<Object>& work,
                                          const RescueOptions& options,
                                          removal::Assessor& assessor) {
  if (!binding.has_placement()) {
    return RescueDecision{
        RescueVerdict::unwanted,
        "it is only a dependency, and nothing that depends on it stays on the member"};
  }
  if (std::string why = why_placement_is_unknown(binding); !why.empty()) {
    return RescueDecision{RescueVerdict::unknown, std::move(why)};
  }
  const auto state = read_binding_state(view, binding, fleet, k_evicting_settings);
  if (state.is_unknown()) {
    return state.unknown();
  }
  return BindingRestorer(view, *state, member, work).judge(options, assessor);
}

Required<RescueDecision> hold_or_release_dependency(View& view, const Cluster& member,
                                                    const Binding& binding, RescueDecision parent,
                                                    removal::Assessor& assessor) {
  const auto verdict =
      assessor.judge({removal::Intent::Kind::moves, binding, {.waives_replacement = true}});
  if (verdict.is_unknown()) {
    return verdict.unknown();
  }
  const EvictionTask* task = binding.eviction_from(member.name);
  if (is_replaced(*verdict) && parent.verdict >= RescueVerdict::replaced) {
    const bool is_ours = task != nullptr && is_for_rescue_to_end(*task, member);
    parent.plan = is_ours ? release_copy(view, binding, member.name, *verdict) : Plan();
    return parent;
  }
  if (parent.verdict != RescueVerdict::replacing) {
    parent.verdict = RescueVerdict::wanted;
  }
  if (verdict->is_for_data()) {
    parent = {RescueVerdict::wanted, verdict->why()};
  }
  parent.plan =
      hold_copy(view, binding, task != nullptr ? *task : EvictionTask{.cluster = member.name},
                std::nullopt, parent.reason);
  parent.is_held = true;
  return parent;
}

}  // namespace core
