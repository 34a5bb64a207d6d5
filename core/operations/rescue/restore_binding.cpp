#include "core/operations/rescue/restore_binding.hpp"

#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "core/api/kinds.hpp"
#include "core/api/names.hpp"
#include "core/controllers/cluster/taint.hpp"
#include "core/controllers/placement/binding_state.hpp"
#include "core/controllers/placement/eviction_intent.hpp"
#include "core/controllers/placement/eviction_rollback.hpp"
#include "core/controllers/placement/schedule_controller.hpp"
#include "core/election/leases.hpp"
#include "core/helper/binding_template.hpp"
#include "core/helper/bound_work.hpp"
#include "core/helper/object_edit.hpp"
#include "core/helper/unsupported_fields.hpp"
#include "core/operations/drain/destination.hpp"
#include "core/operations/rescue/hold.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

/// The controllers' flags cannot be read, so a taint is taken to evict.
const Settings k_evicting_settings{.failover = true, .no_execute_taint_eviction = true};

/// The core holds both of Karmada's Leases under one name. Without an election there are none to
/// tell by, but its evictions are marked. Never absent.
Observed<bool> is_core_in_charge(View& view, const Eviction* pending) {
  std::vector<std::string> holders;
  for (const char* name : {k_manager_lease, k_scheduler_lease}) {
    const auto leases = find_leases(view, name, k_system_namespace, Keep::once);
    if (leases.is_unknown() && !kubeio::is_denied(leases.unknown().error)) {
      return leases.unknown();
    }
    if (const Object* last = leases.is_present() ? latest_lease(*leases, name) : nullptr;
        last != nullptr && lease_expiry(*last)) {
      holders.push_back(last->text("spec.holderIdentity"));
    }
  }
  return holders.size() == 2
             ? holders[0] == holders[1]
             : pending != nullptr && pending->before && !is_rescue_hold(pending->task);
}

/// The copy may go, at once or when its turn comes.
bool is_replaced(const removal::Verdict& verdict) {
  return verdict.allows() || verdict.reason() == removal::Reason::member_unready ||
         verdict.reason() == removal::Reason::awaiting_front;
}

/// Why musterctl cannot tell where the binding may be placed, or nothing.
std::string why_unschedulable(const Binding& binding) {
  if (const auto fields = unsupported_fields(binding.object); !fields.empty()) {
    return "musterctl does not implement " + kubeio::first_few(fields);
  }
  const std::string scheduler = binding.other_scheduler();
  return scheduler.empty() ? "" : "it is placed by the scheduler " + scheduler;
}

/// One binding, and the member that it may be put back on.
class ReadmissionHearing {
 public:
  ReadmissionHearing(View& view, const Situation& situation, const Cluster& member,
                     const std::optional<Object>& work)
      : m_view(view),
        m_situation(situation),
        m_member(member),
        m_has_work(work.has_value()),
        m_is_marked(work && work->is_terminating()),
        m_pending(situation.layout.eviction_from(member.name)),
        m_task(m_pending != nullptr
                   ? m_pending->task
                   : EvictionTask{.cluster = member.name,
                                  .replicas = work ? read_copy(*work).replicas : 0}) {
    for (const Copy& copy : situation.copies) {
      if (!copy.terminating && find_target(situation.layout.targets, copy.cluster) != nullptr) {
        m_copies[copy.cluster] = copy;
      }
    }
  }

  [[nodiscard]] removal::Intent intent() const {
    using Kind = removal::Intent::Kind;
    const Binding& binding = m_situation.binding;
    if (m_task.suppress_deletion == false || is_held_by_others()) {
      return stored_intent(binding, m_member.name);
    }
    if (objection()) {
      return {Kind::unwanted, binding};
    }
    if (readmitted(m_situation, m_member.name, m_task.replicas)) {
      return {Kind::stays, binding};
    }
    if (binding.clusters.empty()) {
      return {Kind::unwanted, binding};
    }
    return is_abandoned_drain(m_task, m_member)
               ? stored_intent(binding, m_member.name)
               : removal::Intent{Kind::moves, binding,
                                 move_since(binding, earlier_targets(true), m_task)};
  }

  [[nodiscard]] Observed<Readmission> judge(const RescueOptions& options,
                                            removal::Assessor& assessor) const {
    if (m_task.suppress_deletion == false) {
      return Readmission{RescueVerdict::unwanted,
                         "someone has confirmed its deletion in its eviction task"};
    }
    if (is_held_by_others()) {
      return Readmission{RescueVerdict::held, "its eviction suppresses the deletion"};
    }
    if (const auto why = objection()) {
      return unwanted(assessor,
                      fmt::format("its policy does not select {}, which {}", m_member.name, *why));
    }
    if (const auto layout = readmitted(m_situation, m_member.name, m_task.replicas)) {
      return put_back(*layout, "nothing has replaced it");
    }
    if (m_situation.layout.targets.empty()) {
      return unwanted(assessor, "its policy gives it no replicas there");
    }
    return weigh_replacement(options, assessor);
  }

 private:
  [[nodiscard]] bool is_held_by_others() const {
    return is_suppressed() && !is_ours() &&
           (m_task.purge_mode == PurgeMode::never || m_task.reason != k_taint_reason);
  }

  /// Whether nothing but `rescue` will ever end the task.
  [[nodiscard]] bool is_ours() const {
    return m_task.purge_mode != PurgeMode::never &&
           (is_rescue_hold(m_task) || is_abandoned_drain(m_task, m_member));
  }

  /// No controller ends a drain's task, so one that cannot end yet needs another run.
  [[nodiscard]] bool outlasts_drain(const removal::Verdict& verdict) const {
    return is_abandoned_drain(m_task, m_member) &&
           verdict.reason() == removal::Reason::member_unready;
  }

  [[nodiscard]] Observed<Readmission> unwanted(removal::Assessor& assessor,
                                               const std::string& why) const {
    if (!is_ours()) {
      return Readmission{RescueVerdict::unwanted, why};
    }
    const auto verdict = assessor.judge({removal::Intent::Kind::unwanted, m_situation.binding});
    if (verdict.is_unknown()) {
      return verdict.unknown();
    }
    return verdict->is_for_data() || (!verdict->allows() && is_abandoned_drain(m_task, m_member))
               ? Readmission{RescueVerdict::held, verdict->why()}
               : Readmission{RescueVerdict::unwanted, why,
                             release_copy(m_view, m_situation.binding, m_member.name, *verdict)};
  }

  /// Karmada marks the Work of a `Directly` eviction, whatever the task suppresses.
  [[nodiscard]] bool is_suppressed() const {
    return m_task.suppress_deletion.value_or(false) && !m_is_marked;
  }

  /// Why no affinity takes the member, its health and its taints aside.
  [[nodiscard]] std::optional<std::string> objection() const {
    Demand demand = m_situation.demand;
    demand.barred.clear();
    demand.current.push_back({m_member.name});
    std::optional<std::string> why;
    for (const Affinity& affinity : demand.placement.affinities) {
      why = refusal(demand, affinity, m_member, m_situation.settings.guards);
      if (!why) {
        break;
      }
    }
    return why;
  }

  /// The targets before the eviction. Karmada keeps no record of them, so the Works are the
  /// evidence. With `spare`, a cluster that had a divided workload before keeps some of it.
  [[nodiscard]] std::vector<Target> earlier_targets(bool spare) const {
    if (m_pending != nullptr && m_pending->before) {
      return *m_pending->before;
    }
    if (is_abandoned_drain(m_task, m_member) && !m_situation.demand.is_divided()) {
      return targets_before(m_situation.binding, *m_pending);
    }
    const auto made = [&](const Target& target) {
      return m_copies.contains(target.name) ? m_copies.at(target.name).created : Time::max();
    };
    std::vector<Target> others = m_situation.layout.targets;
    if (!m_situation.demand.is_divided()) {
      others.erase(
          std::max_element(others.begin(), others.end(),
                           [&](const auto& a, const auto& b) { return made(a) < made(b); }));
    } else {
      std::erase_if(others, [&](const Target& target) {
        return !spare || !m_copies.contains(target.name) ||
               (!is_stalled() && made(target) >= m_task.created.value_or(Time::max()));
      });
      for (Target& target : others) {
        const std::int64_t had = is_stalled() ? m_copies.at(target.name).replicas : 1;
        target.replicas = std::min(std::max<std::int64_t>(had, 1), target.replicas);
      }
    }
    others.push_back({m_member.name, share()});
    return others;
  }

  [[nodiscard]] std::int64_t share() const {
    const Demand& demand = m_situation.demand;
    return demand.is_divided()
               ? std::min(std::max<std::int64_t>(m_task.replicas, 1), demand.replicas)
               : demand.replicas;
  }

  /// Under `Directly` no other Work is made or changed while the old one exists.
  [[nodiscard]] bool is_stalled() const { return m_task.blocks_replacement() && m_has_work; }

  [[nodiscard]] std::optional<Layout> taken_back() const {
    for (const bool spare : {true, false}) {
      Eviction eviction{m_task, earlier_targets(spare)};
      eviction.task.replicas = share();
      Situation situation = m_situation;
      situation.layout.forget_eviction(m_member.name);
      for (Eviction& other : situation.layout.evictions) {
        if (is_displaced_by_drain(other.task, m_member)) {
          other.task.reason = k_displaced_reason;
          other.before = eviction.before;
        }
      }
      situation.layout.evictions.push_back(eviction);
      if (auto layout = restored(situation, eviction)) {
        return layout;
      }
    }
    return std::nullopt;
  }

  [[nodiscard]] bool has_started(const removal::Move& move) const {
    return !is_stalled() && std::any_of(move.replacements.begin(), move.replacements.end(),
                                        [&](const auto& name) { return m_copies.contains(name); });
  }

  [[nodiscard]] Readmission hold(RescueVerdict verdict, const std::string& why) const {
    return {verdict, why,
            hold_copy(m_view, m_situation.binding, m_task, earlier_targets(true), why), true};
  }

  [[nodiscard]] Observed<Readmission> take_back(const std::string& why) const {
    const auto proposal = taken_back();
    if (!proposal) {
      return hold(RescueVerdict::replacing,
                  why + "; its policy gives it no share on " + m_member.name);
    }
    const auto layout = keep_replacements(m_view, m_situation, *proposal);
    return layout.is_unknown() ? layout.unknown() : put_back(*layout, why);
  }

  [[nodiscard]] Plan release(const removal::Verdict& verdict) const {
    if (verdict.reason() == removal::Reason::awaiting_front &&
        is_abandoned_drain(m_task, m_member)) {
      return Plan::waiting({.cluster = m_member.name,
                            .object = describe_template(m_situation.binding.resource),
                            .cause = "its move can only be finished, and " + verdict.why(),
                            .next = "run the same command again"});
    }
    return release_copy(m_view, m_situation.binding, m_member.name, verdict);
  }

  [[nodiscard]] Observed<Readmission> weigh_replacement(const RescueOptions& options,
                                                        removal::Assessor& assessor) const {
    const removal::Intent own = intent();
    const auto verdict = assessor.judge(own);
    const auto has_left = removal::has_front_left(m_view, own, m_member.name,
                                                  m_task.created.value_or(m_situation.now),
                                                  removal::Front::users_too);
    if (verdict.is_unknown() || has_left.is_unknown()) {
      return verdict.is_unknown() ? verdict.unknown() : has_left.unknown();
    }
    // While the member is away the replacement may be all that can serve.
    const bool may_return = m_has_work && !*has_left &&
                            (m_member.is_ready() || options.take_back || !has_started(own.move));
    // A drain may have begun before the member's Work was made.
    const bool is_cancelled = (may_return || (!m_has_work && !*has_left && is_suppressed())) &&
                              is_abandoned_drain(m_task, m_member) && m_member.is_ready();
    // Where the member would get no share again, the move can only be finished.
    if (is_cancelled && (!is_replaced(*verdict) || taken_back())) {
      return take_back("the drain is cancelled");
    }
    if (outlasts_drain(*verdict)) {
      return Readmission{RescueVerdict::held, verdict->why()};
    }
    if (is_replaced(*verdict) && !is_stalled()) {
      return Readmission{RescueVerdict::replaced,
                         "its replacement is healthy on " +
                             kubeio::join(own.move.replacements, ", ") +
                             removal::note_on_claims_left(m_view, m_member, own.binding),
                         is_ours() ? release(*verdict) : Plan()};
    }
    if (!m_has_work) {
      return Readmission{RescueVerdict::replacing, verdict->why()};
    }
    if (verdict->is_for_data() && !is_stalled()) {
      return hold(RescueVerdict::wanted, verdict->why());
    }
    // What runs nothing returns with its application, since its replacement stays while it is used.
    const bool follows = verdict->root() == removal::Reason::placed && own.binding.replicas == 0 &&
                         removal::is_built_in(own.binding.resource.api_version);
    if (may_return || follows) {
      return take_back(is_stalled() ? "its replacement has not started" : verdict->why());
    }
    return hold(verdict->is_temporary() ? RescueVerdict::replacing : RescueVerdict::wanted,
                verdict->why());
  }

  [[nodiscard]] Observed<Readmission> put_back(const Layout& layout, const std::string& why) const {
    const auto due = eviction_time(m_member, m_situation.demand.placement, m_situation.settings);
    if (due && *due <= m_situation.now) {
      return is_suppressed()
                 ? Readmission{RescueVerdict::held, "its eviction suppresses the deletion"}
                 : Readmission{RescueVerdict::blocked,
                               why + ", but a NoExecute taint would evict it again at once"};
    }
    const auto under_core = is_core_in_charge(m_view, m_pending);
    if (under_core.is_unknown()) {
      return under_core.unknown();
    }
    std::vector<std::string> dropped;
    for (const Target& target : m_situation.layout.targets) {
      if (find_target(layout.targets, target.name) == nullptr) {
        dropped.push_back(target.name);
      }
    }
    Readmission result{
        .verdict = RescueVerdict::wanted, .reason = why, .gives_up_replacement = !dropped.empty()};
    if (!*under_core && !dropped.empty()) {
      result.plan = keep_dependencies(m_view, m_situation.binding, dropped);
    }
    if (result.plan.is_settled()) {
      result.plan = write(layout, why, *under_core);
    }
    const auto warn = [&](std::string text) {
      result.plan.notes.push_back({.cluster = m_member.name,
                                   .object = describe_template(m_situation.binding.resource),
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

  [[nodiscard]] Plan write(const Layout& layout, const std::string& why, bool under_core) const {
    const Binding& binding = m_situation.binding;
    const std::string message = fmt::format("it stays on {}: {}", m_member.name, why);
    Json json = binding.object.json();
    // An affinity that is still on its way to the status would move the workload off again.
    if (has_pending_status(binding)) {
      set_pending_affinity(json, layout.affinity);
    } else if (layout.affinity != m_situation.layout.affinity) {
      // Karmada's scheduler starts from the affinity in the status, and only a change of the spec
      // wakes it. The core wakes for either, so there the two go together.
      if (!under_core) {
        set_field(json["status"], "schedulerObservingAffinityName", layout.affinity);
        return save(binding.type(), binding.object, json, message, "status");
      }
      set_pending_affinity(json, layout.affinity);
    }
    // A scheduler that has yet to answer the drain's trigger would move the workload off again.
    if (m_situation.demand.fresh && is_abandoned_drain(m_task, m_member)) {
      json["spec"].erase("rescheduleTriggeredAt");
    }
    write_layout(json, layout);
    Plan plan = save(binding.type(), binding.object, json, message);
    plan.records.push_back(
        record(binding.type(), binding.object, {"Rescued", message}, m_situation.now));
    return plan;
  }

  View& m_view;
  const Situation& m_situation;
  const Cluster& m_member;
  bool m_has_work;
  bool m_is_marked;
  std::map<std::string, Copy> m_copies;  ///< The live Works of the binding's targets.
  const Eviction* m_pending;
  EvictionTask m_task;  ///< The pending one, or what the Work tells of one that has ended.
};

Observed<removal::Intent> rescue_intent(View& view, const Fleet& fleet, const Cluster& member,
                                        const Binding& binding) {
  using Kind = removal::Intent::Kind;
  const auto resource = template_of(view, binding);
  const auto work = work_of_binding(view, binding, member.name);
  if (resource.is_unknown() || work.is_unknown()) {
    return resource.is_unknown() ? resource.unknown() : work.unknown();
  }
  if (resource.is_absent() || binding.object.is_terminating()) {
    return removal::Intent{Kind::unwanted, binding};
  }
  if (!kubeio::has(binding.object.json(), "spec.placement")) {
    return removal::Intent{Kind::moves, binding, {.waives_replacement = true}};
  }
  if (find_target(binding.clusters, member.name) != nullptr ||
      !why_unschedulable(binding).empty()) {
    return removal::Intent{Kind::stays, binding};
  }
  const auto situation = read_situation(view, binding, fleet, k_evicting_settings);
  if (situation.is_unknown()) {
    return situation.unknown();
  }
  return ReadmissionHearing(view, *situation, member,
                            work.is_present() ? std::optional(*work) : std::nullopt)
      .intent();
}

}  // namespace

removal::Assessor rescue_assessor(View& view, const Fleet& fleet, const Cluster& member) {
  return {view,
          member,
          {.ignores_departing_works = true, .reach = removal::Reach::optional},
          [&](const Binding& binding) { return rescue_intent(view, fleet, member, binding); }};
}

Observed<Readmission> judge_readmission(View& view, const Fleet& fleet, const Cluster& member,
                                        const Binding& binding, const std::optional<Object>& work,
                                        const RescueOptions& options, removal::Assessor& assessor) {
  if (!kubeio::has(binding.object.json(), "spec.placement")) {
    return Readmission{RescueVerdict::unwanted, "nothing that depends on it stays there"};
  }
  if (std::string why = why_unschedulable(binding); !why.empty()) {
    return Readmission{RescueVerdict::unknown, std::move(why)};
  }
  const auto situation = read_situation(view, binding, fleet, k_evicting_settings);
  if (situation.is_unknown()) {
    return situation.unknown();
  }
  return ReadmissionHearing(view, *situation, member, work).judge(options, assessor);
}

Observed<Readmission> hold_or_release_dependency(View& view, const Cluster& member,
                                                 const Binding& binding, Readmission parent,
                                                 removal::Assessor& assessor) {
  const auto verdict =
      assessor.judge({removal::Intent::Kind::moves, binding, {.waives_replacement = true}});
  if (verdict.is_unknown()) {
    return verdict.unknown();
  }
  const EvictionTask* task = binding.eviction_from(member.name);
  if (is_replaced(*verdict) && parent.verdict >= RescueVerdict::replaced) {
    const bool is_ours =
        task != nullptr && (is_rescue_hold(*task) || is_abandoned_drain(*task, member));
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
