#include "core/diagnosis/readmission.hpp"

#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "core/api/kinds.hpp"
#include "core/api/names.hpp"
#include "core/api/work_name.hpp"
#include "core/lifecycle/drain_start.hpp"
#include "core/lifecycle/tainting.hpp"
#include "core/placement/bindings.hpp"
#include "core/placement/edit.hpp"
#include "core/placement/restoration.hpp"
#include "core/placement/situation.hpp"
#include "core/placement/unsupported.hpp"
#include "kubeio/text.hpp"

namespace core {
namespace {

/// The controllers' flags cannot be read, so a taint is taken to evict.
const Settings k_evicting_settings{.failover = true, .no_execute_taint_eviction = true};

/// The core holds both of Karmada's Leases under one name. Without an election there are none to
/// tell by, but its evictions are marked. Never absent, and unknown only until it is answered.
Observed<bool> is_core_in_charge(View& view, const Eviction* pending) {
  std::vector<std::string> holders;
  for (const char* name : {k_manager_lease, k_scheduler_lease}) {
    const auto lease = view.get(k_hub, {kinds::k_lease, k_system_namespace, name}, Keep::once);
    if (lease.is_pending()) {
      return lease.unknown();
    }
    if (lease.is_present() && !lease->text("spec.holderIdentity").empty()) {
      holders.push_back(lease->text("spec.holderIdentity"));
    }
  }
  return holders.size() == 2 ? holders[0] == holders[1] : pending != nullptr && pending->before;
}

/// One binding, and the member that it may be put back on.
class ReadmissionHearing {
 public:
  /// `copies` are the live Works of the binding's targets.
  ReadmissionHearing(const Situation& situation, const Cluster& member,
                     const std::optional<Object>& work, std::map<std::string, Copy> copies,
                     bool under_core)
      : m_situation(situation),
        m_member(member),
        m_has_work(work.has_value()),
        m_is_marked(work && work->is_terminating()),
        m_under_core(under_core),
        m_copies(std::move(copies)),
        m_pending(situation.layout.eviction_from(member.name)),
        m_task(m_pending != nullptr
                   ? m_pending->task
                   : EvictionTask{.cluster = member.name,
                                  .replicas = work ? read_copy(*work).replicas : 0}) {}

  [[nodiscard]] Readmission judge(const RescueOptions& options) const {
    if (m_task.suppress_deletion == false) {
      return {RescueVerdict::unwanted, "someone has confirmed its deletion in its eviction task"};
    }
    if (is_suppressed() &&
        (m_task.purge_mode == PurgeMode::never ||
         (m_task.reason != k_taint_reason && !is_abandoned_drain(m_task, m_member)))) {
      return {RescueVerdict::held, "its eviction suppresses the deletion"};
    }
    if (const auto why = objection()) {
      return {RescueVerdict::unwanted,
              fmt::format("its policy does not select {}, which {}", m_member.name, *why)};
    }
    if (const auto layout = readmitted(m_situation, m_member.name, m_task.replicas)) {
      return put_back(*layout, "nothing has replaced it");
    }
    if (m_situation.layout.targets.empty()) {
      return {RescueVerdict::unwanted, "its policy gives it no replicas there"};
    }
    return weigh_replacement(options);
  }

 private:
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
  [[nodiscard]] bool is_stalled() const {
    return m_task.purge_mode == PurgeMode::directly && m_has_work;
  }

  [[nodiscard]] std::optional<Layout> taken_back() const {
    for (const bool spare : {true, false}) {
      Eviction eviction{m_task, earlier_targets(spare)};
      eviction.task.replicas = share();
      Situation situation = m_situation;
      situation.layout.forget_eviction(m_member.name);
      situation.layout.evictions.push_back(eviction);
      if (auto layout = restored(situation, eviction)) {
        return layout;
      }
    }
    return std::nullopt;
  }

  [[nodiscard]] Readmission weigh_replacement(const RescueOptions& options) const {
    const auto& targets = m_situation.layout.targets;
    auto takers = replacements(m_situation.demand, earlier_targets(true), targets);
    if (takers.empty()) {
      std::transform(targets.begin(), targets.end(), std::back_inserter(takers),
                     [](const Target& target) { return target.name; });
    }
    const std::string where = kubeio::join(takers, ", ");
    const bool has_started =
        !is_stalled() && std::any_of(takers.begin(), takers.end(),
                                     [&](const auto& name) { return m_copies.contains(name); });
    if (has_started && are_ready(m_situation.fleet, takers) &&
        std::all_of(takers.begin(), takers.end(), [&](const auto& name) {
          return m_situation.binding.health_in(name) == Health::healthy;
        })) {
      return {RescueVerdict::replaced, "its replacement is healthy on " + where};
    }
    const std::string state = fmt::format("its replacement on {} {}", where,
                                          has_started ? "is not healthy" : "has not started");
    // While the member is away the replacement may be all that can serve. With the old copy gone,
    // it is all that there is.
    if (!m_has_work || (has_started && !m_member.is_ready() && !options.take_back)) {
      return {RescueVerdict::replacing, state};
    }
    const auto layout = taken_back();
    return layout ? put_back(*layout, state)
                  : Readmission{RescueVerdict::unwanted, "its policy gives it no share there"};
  }

  [[nodiscard]] Readmission put_back(const Layout& layout, const std::string& why) const {
    const auto due = eviction_time(m_member, m_situation.demand.placement, m_situation.settings);
    if (due && *due <= m_situation.now) {
      return is_suppressed()
                 ? Readmission{RescueVerdict::held, "its eviction suppresses the deletion"}
                 : Readmission{RescueVerdict::blocked,
                               why + ", but a NoExecute taint would evict it again at once"};
    }
    Readmission result{RescueVerdict::wanted, why, write(layout, why)};
    const TemplateRef& resource = m_situation.binding.resource;
    const auto warn = [&](std::string text) {
      result.plan.notes.push_back(
          {.cluster = m_member.name,
           .object = describe(ObjectRef{{.kind = resource.kind}, resource.ns, resource.name}),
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

  [[nodiscard]] Plan write(const Layout& layout, const std::string& why) const {
    const Binding& binding = m_situation.binding;
    const std::string message = fmt::format("it stays on {}: {}", m_member.name, why);
    Json json = binding.object.json();
    if (layout.affinity != m_situation.layout.affinity) {
      // Karmada's scheduler starts from the affinity in the status, and only a change of the spec
      // wakes it. The core wakes for either, so there the two go together.
      if (!m_under_core) {
        set_field(json["status"], "schedulerObservingAffinityName", layout.affinity);
        return save(binding.type(), binding.object, json, message, "status");
      }
      set_pending_affinity(json, layout.affinity);
    }
    write_layout(json, layout);
    Plan plan = save(binding.type(), binding.object, json, message);
    plan.records.push_back(
        record(binding.type(), binding.object, {"Rescued", message}, m_situation.now));
    return plan;
  }

  const Situation& m_situation;
  const Cluster& m_member;
  bool m_has_work;
  bool m_is_marked;
  bool m_under_core;
  std::map<std::string, Copy> m_copies;
  const Eviction* m_pending;
  EvictionTask m_task;  ///< The pending one, or what the Work tells of one that has ended.
};

}  // namespace

Observed<Readmission> judge_readmission(View& view, const Fleet& fleet, const Cluster& member,
                                        const Binding& binding, const std::optional<Object>& work,
                                        const RescueOptions& options) {
  if (!kubeio::has(binding.object.json(), "spec.placement")) {
    return Readmission{RescueVerdict::unwanted, "nothing that depends on it stays there"};
  }
  if (const auto fields = unsupported_fields(binding.object); !fields.empty()) {
    return Readmission{RescueVerdict::unknown,
                       "musterctl does not implement " + kubeio::first_few(fields)};
  }
  if (const std::string scheduler = binding.object.text("spec.schedulerName");
      !scheduler.empty() && scheduler != "default-scheduler") {
    return Readmission{RescueVerdict::unknown, "it is placed by the scheduler " + scheduler};
  }
  const auto situation = read_situation(view, binding, fleet, k_evicting_settings);
  if (situation.is_unknown()) {
    return situation.unknown();
  }
  std::map<std::string, Copy> copies;
  const TemplateRef& resource = binding.resource;
  for (const Target& target : binding.clusters) {
    const auto other = view.get(
        k_hub, work_ref(target.name, resource.kind, resource.ns, resource.name), Keep::kind);
    if (other.is_unknown()) {
      return other.unknown();
    }
    if (other.is_present() && !other->is_terminating()) {
      copies[target.name] = read_copy(*other);
    }
  }
  const auto under_core = is_core_in_charge(view, situation->layout.eviction_from(member.name));
  if (under_core.is_unknown()) {
    return under_core.unknown();
  }
  return ReadmissionHearing(*situation, member, work, std::move(copies), *under_core)
      .judge(options);
}

}  // namespace core
