#include "tests/simulation/removal_audit.hpp"

#include <fmt/core.h>

#include "kubeio/base/text.hpp"

namespace simulation {
namespace {

using Role = Part::Role;

/// Answers questions about an application's parts on the member that a `Release` concerns.
class ReleaseChecker {
 public:
  ReleaseChecker(const History& all, const Release& release)
      : m_all(all),
        m_member(release.member),
        m_drain(release.drain),
        m_since(all.oldest_cached_time()) {}

  [[nodiscard]] bool loses_data(const PartHistory& part) const {
    if (part.app.preserve || part.app.deletes_volumes ||
        (m_drain != nullptr && m_drain->deletes_volumes)) {
      return false;
    }
    const CopyHistory& copy_history = part.on(m_member);
    return part.part.role == Role::volume || part.part.role == Role::definition
               ? copy_history.work.current().exists
               : copy_history.work.current().exists && !copy_history.owns_claim.was(m_since, false);
  }

  /// Whether the part's copy has a healthy replacement, or needs none. `binding_spec` is the state
  /// of the part's binding, from which `task` may already have been removed.
  [[nodiscard]] bool is_replaced(const PartHistory& part, const BindingSpec& binding_spec,
                                 const Task& task) const {
    const auto& eviction = part.on(m_member).eviction;
    // `guard` gives that reason to a `Directly` task whose replacement Karmada has already started.
    const bool is_direct = task.purge_mode == "Directly" ||
                           (task.reason == "ReplacementStarted" &&
                            (part.app.purges_directly || part.app.application_purge == "Directly"));
    if (!eviction || eviction->is_cancelled_replacement || is_direct) {
      return true;
    }
    const ReplicasByCluster replacements =
        gained_targets(part.app, eviction->before, binding_spec.targets);
    const auto takes_over = [&](const auto& target) {
      return is_up(part, target.first, part.app.is_divided() ? target.second : 1);
    };
    const ReplicasByCluster& all = binding_spec.targets;
    // Karmada also evicts an object that runs on every eligible cluster. A cluster that becomes
    // eligible later replaces nothing, so the copy goes only when the policy drops its member.
    const bool runs_everywhere = part.app.strategy == Strategy::everywhere ||
                                 (part.app.is_divided() && binding_spec.replicas == 0);
    if (task.is_by_guard && runs_everywhere && !kubeio::contains(binding_spec.allowed, m_member) &&
        std::any_of(all.begin(), all.end(), takes_over)) {
      return true;
    }
    if (!replacements.empty()) {
      return std::all_of(replacements.begin(), replacements.end(), takes_over);
    }
    // No cluster has gained the part. A drain may still remove the copy if another copy is healthy.
    if (m_drain != nullptr || task.reason == "Drained") {
      return std::any_of(all.begin(), all.end(), takes_over);
    }
    // If the user has changed the placement or the replicas since the eviction began, no particular
    // cluster is the replacement, so every target must be healthy.
    return part.rescheduled_at >= eviction->began &&
           (all.empty() ? !kubeio::contains(binding_spec.allowed, m_member)
                        : std::all_of(all.begin(), all.end(), takes_over));
  }

  /// Whether the part was wanted on the member, and had a Work there, throughout the last
  /// `k_staleness`. A finished Job does not count.
  [[nodiscard]] bool is_present(const PartHistory* part) const {
    const auto releases_member = [&](const BindingSpec& binding_spec) {
      return !binding_spec.wants_work_in(m_member);
    };
    const auto is_absent_or_finished = [](const WorkState& work) {
      return !work.exists || work.has_finished;
    };
    return part != nullptr && !part->binding_spec.any(m_since, releases_member) &&
           !part->on(m_member).work.any(m_since, is_absent_or_finished);
  }

  /// Whether nothing but the order of removal keeps the part on the member.
  [[nodiscard]] bool is_removable(const PartHistory& part) const {
    return !loses_data(part) &&
           part.binding_spec.any(m_since, [&](const BindingSpec& binding_spec) {
             const auto task = binding_spec.tasks.find(m_member);
             return task != binding_spec.tasks.end() ? is_replaced(part, binding_spec, task->second)
                                                     : is_about_to_be_drained(part, binding_spec);
           });
  }

  /// Whether the Service or Ingress `front` is healthy on a cluster to which its backend moves.
  [[nodiscard]] bool serves_elsewhere(const PartHistory& front, const PartHistory& backend,
                                      const BindingSpec& binding_spec) const {
    const auto& eviction = backend.on(m_member).eviction;
    ReplicasByCluster replacements =
        eviction && !eviction->is_cancelled_replacement
            ? gained_targets(backend.app, eviction->before, binding_spec.targets)
            : ReplicasByCluster();
    if (replacements.empty()) {
      replacements = binding_spec.targets;
    }
    return std::any_of(replacements.begin(), replacements.end(),
                       [&](const auto& replacement) { return is_up(front, replacement.first, 0); });
  }

 private:
  /// Whether a drain can remove the part without waiting for a new copy. A drain evicts such a part
  /// only at the moment when it releases the copy, so the binding has no eviction task before then.
  [[nodiscard]] bool is_about_to_be_drained(const PartHistory& part,
                                            const BindingSpec& binding_spec) const {
    const auto runs_elsewhere = [&](const auto& target) {
      return target.first != m_member && is_up(part, target.first, 1);
    };
    return m_drain != nullptr &&
           (part.app.purges_directly ? m_drain->allows_downtime
                                     : part.app.strategy == Strategy::everywhere &&
                                           std::any_of(binding_spec.targets.begin(),
                                                       binding_spec.targets.end(), runs_elsewhere));
  }

  /// Whether a controller may believe that the part is healthy on `cluster`. Health reaches a
  /// reconcile through two watches, and each may lag. So the Work must have reported the copy as
  /// healthy within the last `k_staleness`. The copy must really have been healthy at most
  /// `k_staleness` before that report, or at any time since.
  [[nodiscard]] bool is_up(const PartHistory& part, const std::string& cluster,
                           std::int64_t replicas) const {
    const CopyHistory& there = part.on(cluster);
    const auto& old = part.on(m_member).work;
    const bool is_address = part.part.role == Role::ingress || part.app.kind == Kind::load_balancer;
    const bool needs_health =
        !is_address || !old.any(m_since, [](const WorkState& work) { return !work.is_healthy; });
    const bool ran_nothing = old.any(m_since, [](const WorkState& work) {
      return (work.exists || work.is_terminating) && work.version.replicas == 0;
    });
    const bool needs_replicas =
        part.part.role == Role::workload && part.app.has_replicas() && !ran_nothing;
    const auto is_healthy_report = [&](const ValueHistory<WorkState>::Span& span) {
      const WorkState& work = span.value;
      return work.is_applied && part.revision.was(m_since, work.version.revision) &&
             (!needs_replicas || work.version.replicas >= replicas) &&
             (!needs_health ||
              (work.is_healthy && there.healthy.was(span.from - k_staleness, work.version)));
    };
    return m_all.was_ready(cluster) && there.work.any_span(m_since, is_healthy_report);
  }

  const History& m_all;
  const std::string& m_member;
  const Incident* m_drain;
  Time m_since;
};

Violation early_release(Guarantee guarantee, const Release& release, const std::string& why) {
  return {guarantee, fmt::format("the copy of {} on {} is let go {}", release.history.name(),
                                 release.member, why)};
}

}  // namespace

std::optional<Violation> audit_data(const History& all, const Release& release) {
  if (ReleaseChecker(all, release).loses_data(release.history)) {
    return early_release(Guarantee::data, release, "with its data, and with no opt-in");
  }
  return std::nullopt;
}

std::optional<Violation> audit_replacement(const History& all, const Release& release) {
  const auto& tasks = (release.to.tasks.contains(release.member) ? release.to : release.from).tasks;
  const auto task = tasks.find(release.member);
  if (task != tasks.end() &&
      !ReleaseChecker(all, release).is_replaced(release.history, release.to, task->second)) {
    return early_release(Guarantee::make_before_break, release,
                         "before its replacement is healthy");
  }
  return std::nullopt;
}

std::optional<Violation> audit_wholeness(const History& all, const Release& release) {
  const ReleaseChecker checker(all, release);
  const PartHistory& part = release.history;
  const Role role = part.part.role;
  const PartHistory& workload = all.workload(part.app);
  if (role != Role::workload && checker.is_present(&workload) &&
      !(part.part.is_frontend() && checker.is_removable(workload))) {
    return early_release(Guarantee::wholeness, release, "while its workload stays there");
  }
  const PartHistory* front = role == Role::workload  ? all.find(part.app, Role::service)
                             : role == Role::service ? all.find(part.app, Role::ingress)
                                                     : nullptr;
  if (front != nullptr && checker.is_present(front) &&
      !checker.serves_elsewhere(*front, part, release.to)) {
    return early_release(Guarantee::wholeness, release,
                         fmt::format("while {} is still in front of it", front->name()));
  }
  return std::nullopt;
}

std::optional<Violation> check_cancelled_evictions(const History& all) {
  for (const auto& [name, part] : all.parts) {
    const PartHistory& workload = all.workload(part.app);
    for (const auto& entry : part.copies) {
      const std::string& member = entry.first;
      const std::optional<Time>& moved = entry.second.moved_away_at;
      const auto releases_member = [&](const BindingSpec& binding_spec) {
        return !binding_spec.wants_work_in(member);
      };
      if (moved && std::max(part.rescheduled_at, workload.rescheduled_at) < *moved &&
          kubeio::contains(part.binding_spec.current().allowed, member) &&
          workload.binding_spec.current().targets.contains(member) &&
          !workload.on(member).work.current().has_finished &&
          !workload.binding_spec.any(*moved - k_staleness, releases_member)) {
        return Violation{
            Guarantee::wholeness,
            fmt::format("{} has left {}, where its workload has stayed", name, member)};
      }
    }
  }
  return std::nullopt;
}

}  // namespace simulation
