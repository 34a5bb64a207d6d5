#include "tests/simulation/removal_audit.hpp"

#include <fmt/core.h>

#include "kubeio/base/text.hpp"

namespace simulation {
namespace {

using Role = Part::Role;

/// Answers questions about an application's parts on the member that a `Release` concerns.
class Departure {
 public:
  Departure(const History& all, const Release& release)
      : m_all(all), m_member(release.member), m_drain(release.drain), m_since(all.horizon()) {}

  [[nodiscard]] bool loses_data(const PartHistory& part) const {
    if (part.app.preserve || part.app.deletes_volumes ||
        (m_drain != nullptr && m_drain->deletes_volumes)) {
      return false;
    }
    const Stay& stay = part.on(m_member);
    return part.part.role == Role::volume || part.part.role == Role::definition
               ? stay.work.current().exists
               : stay.work.current().exists && !stay.owns_claim.was(m_since, false);
  }

  /// Whether the part's copy has a healthy replacement, or needs none. `placing` is the state of
  /// the part's binding, from which `task` may already have been removed.
  [[nodiscard]] bool is_replaced(const PartHistory& part, const Placing& placing,
                                 const Task& task) const {
    const auto& eviction = part.on(m_member).eviction;
    if (!eviction || eviction->is_taken_back || task.purge_mode == "Directly") {
      return true;
    }
    const Shares takers = gains(part.app, eviction->before, placing.targets);
    const auto takes_over = [&](const auto& target) {
      return is_up(part, target.first, part.app.is_divided() ? target.second : 1);
    };
    if (!takers.empty()) {
      return std::all_of(takers.begin(), takers.end(), takes_over);
    }
    const Shares& all = placing.targets;
    // No cluster has gained the part. A drain may still remove the copy if another copy is healthy.
    if (m_drain != nullptr || task.reason == "Drained") {
      return std::any_of(all.begin(), all.end(), takes_over);
    }
    // If the user has changed the placement or the replicas since the eviction began, no particular
    // cluster is the replacement, so every target must be healthy.
    return part.reshaped >= eviction->began &&
           (all.empty() ? !kubeio::contains(placing.allowed, m_member)
                        : std::all_of(all.begin(), all.end(), takes_over));
  }

  /// Whether the part was wanted on the member, and had a Work there, throughout the last
  /// `k_staleness`. A finished Job does not count.
  [[nodiscard]] bool is_present(const PartHistory* part) const {
    const auto lets_go = [&](const Placing& placing) { return !placing.keeps(m_member); };
    const auto holds_nothing = [](const WorkState& work) {
      return !work.exists || work.has_finished;
    };
    return part != nullptr && !part->placing.any(m_since, lets_go) &&
           !part->on(m_member).work.any(m_since, holds_nothing);
  }

  /// Whether nothing but the order of removal keeps the part on the member.
  [[nodiscard]] bool is_going(const PartHistory& part) const {
    return !loses_data(part) && part.placing.any(m_since, [&](const Placing& placing) {
      const auto task = placing.tasks.find(m_member);
      return task != placing.tasks.end() ? is_replaced(part, placing, task->second)
                                         : is_about_to_be_drained(part, placing);
    });
  }

  /// Whether the Service or Ingress `front` is healthy on a cluster to which its backend moves.
  [[nodiscard]] bool serves_elsewhere(const PartHistory& front, const PartHistory& backend,
                                      const Placing& placing) const {
    const auto& eviction = backend.on(m_member).eviction;
    Shares takers = eviction && !eviction->is_taken_back
                        ? gains(backend.app, eviction->before, placing.targets)
                        : Shares();
    if (takers.empty()) {
      takers = placing.targets;
    }
    return std::any_of(takers.begin(), takers.end(),
                       [&](const auto& taker) { return is_up(front, taker.first, 0); });
  }

 private:
  /// Whether a drain can remove the part without waiting for a new copy. A drain evicts such a part
  /// only at the moment when it releases the copy, so the binding has no eviction task before then.
  [[nodiscard]] bool is_about_to_be_drained(const PartHistory& part, const Placing& placing) const {
    const auto runs_elsewhere = [&](const auto& target) {
      return target.first != m_member && is_up(part, target.first, 1);
    };
    return m_drain != nullptr &&
           (part.app.directly
                ? m_drain->allows_downtime
                : part.app.strategy == Strategy::everywhere &&
                      std::any_of(placing.targets.begin(), placing.targets.end(), runs_elsewhere));
  }

  /// Whether a controller may believe that the part is healthy on `cluster`. Health reaches a
  /// reconcile through two watches, and each may lag. So the Work must have reported the copy as
  /// healthy within the last `k_staleness`. The copy must really have been healthy at most
  /// `k_staleness` before that report, or at any time since.
  [[nodiscard]] bool is_up(const PartHistory& part, const std::string& cluster,
                           std::int64_t replicas) const {
    const Stay& there = part.on(cluster);
    const auto& old = part.on(m_member).work;
    const bool is_address = part.part.role == Role::ingress || part.app.kind == Kind::load_balancer;
    const bool needs_health =
        !is_address || !old.any(m_since, [](const WorkState& work) { return !work.is_healthy; });
    const bool ran_nothing = old.any(m_since, [](const WorkState& work) {
      return (work.exists || work.is_terminating) && work.version.replicas == 0;
    });
    const bool needs_replicas =
        part.part.role == Role::workload && part.app.has_replicas() && !ran_nothing;
    const auto is_sound = [&](const Recent<WorkState>::Span& span) {
      const WorkState& work = span.value;
      return work.is_applied && part.revision.was(m_since, work.version.revision) &&
             (!needs_replicas || work.version.replicas >= replicas) &&
             (!needs_health ||
              (work.is_healthy && there.healthy.was(span.from - k_staleness, work.version)));
    };
    return m_all.was_ready(cluster) && there.work.any_span(m_since, is_sound);
  }

  const History& m_all;
  const std::string& m_member;
  const Incident* m_drain;
  Time m_since;
};

Violation early_release(Promise promise, const Release& release, const std::string& why) {
  return {promise, fmt::format("the copy of {} on {} is let go {}", release.history.name(),
                               release.member, why)};
}

}  // namespace

std::optional<Violation> audit_data(const History& all, const Release& release) {
  if (Departure(all, release).loses_data(release.history)) {
    return early_release(Promise::data, release, "with its data, and with no opt-in");
  }
  return std::nullopt;
}

std::optional<Violation> audit_replacement(const History& all, const Release& release) {
  const auto& tasks = (release.to.tasks.contains(release.member) ? release.to : release.from).tasks;
  const auto task = tasks.find(release.member);
  if (task != tasks.end() &&
      !Departure(all, release).is_replaced(release.history, release.to, task->second)) {
    return early_release(Promise::make_before_break, release, "before its replacement is healthy");
  }
  return std::nullopt;
}

std::optional<Violation> audit_wholeness(const History& all, const Release& release) {
  const Departure departure(all, release);
  const PartHistory& part = release.history;
  const Role role = part.part.role;
  const PartHistory& workload = all.workload(part.app);
  if (role != Role::workload && departure.is_present(&workload) &&
      !(part.part.is_front() && departure.is_going(workload))) {
    return early_release(Promise::wholeness, release, "while its workload stays there");
  }
  const PartHistory* front = role == Role::workload  ? all.find(part.app, Role::service)
                             : role == Role::service ? all.find(part.app, Role::ingress)
                                                     : nullptr;
  if (front != nullptr && departure.is_present(front) &&
      !departure.serves_elsewhere(*front, part, release.to)) {
    return early_release(Promise::wholeness, release,
                         fmt::format("while {} is still in front of it", front->name()));
  }
  return std::nullopt;
}

std::optional<Violation> check_taken_back(const History& all) {
  for (const auto& [name, part] : all.parts) {
    const PartHistory& workload = all.workload(part.app);
    for (const auto& entry : part.stays) {
      const std::string& member = entry.first;
      const std::optional<Time>& moved = entry.second.moved_away;
      const auto lets_go = [&](const Placing& placing) { return !placing.keeps(member); };
      if (moved && std::max(part.reshaped, workload.reshaped) < *moved &&
          kubeio::contains(part.placing.current().allowed, member) &&
          workload.placing.current().targets.contains(member) &&
          !workload.on(member).work.current().has_finished &&
          !workload.placing.any(*moved - k_staleness, lets_go)) {
        return Violation{
            Promise::wholeness,
            fmt::format("{} has left {}, where its workload has stayed", name, member)};
      }
    }
  }
  return std::nullopt;
}

}  // namespace simulation
