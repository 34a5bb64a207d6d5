#include "tests/simulation/convergence.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "core/api/kinds.hpp"
#include "kubeio/base/text.hpp"

namespace simulation {
namespace {

namespace kinds = core::kinds;
using kubeio::contains;
using Role = Part::Role;
using Finding = std::optional<Violation>;

Finding check_clusters(World& world) {
  for (const Object& cluster : world.control_plane().list({kinds::k_cluster})) {
    if (!is_ready(cluster) || !kubeio::items_at(cluster.json(), "spec.taints").empty()) {
      return Violation{Guarantee::convergence, cluster.name() + " is not Ready, or is tainted"};
    }
    for (const Json* condition : kubeio::items_at(cluster.json(), "status.conditions")) {
      if (kubeio::text_at(*condition, "status") != "True") {
        return Violation{Guarantee::convergence,
                         cluster.name() + " lacks " + kubeio::text_at(*condition, "type")};
      }
    }
  }
  return std::nullopt;
}

/// Checks one application, once the writes have stopped.
class ConvergenceChecker {
 public:
  ConvergenceChecker(World& world, const History& history, const App& app)
      : m_world(world), m_history(history), m_app(app), m_parts(parts_of(app)) {}

  [[nodiscard]] Finding check() const {
    for (const Part& part : m_parts) {
      if (auto finding = check_binding(part)) {
        return finding;
      }
      for (const Member& member : m_world.script.members) {
        if (auto finding = check_copy(part, member.name)) {
          return finding;
        }
      }
    }
    return std::nullopt;
  }

 private:
  [[nodiscard]] const PartHistory& history_of(const Part& part) const {
    return m_history.parts.at(part.ref.name);
  }
  [[nodiscard]] const BindingSpec& binding_spec_of(const Part& part) const {
    return history_of(part).binding_spec.current();
  }
  [[nodiscard]] const WorkState& work_of(const Part& part, const std::string& cluster) const {
    return history_of(part).on(cluster).work.current();
  }
  [[nodiscard]] bool is_scaled(const Part& part) const {
    return part.role == Role::workload && m_app.has_replicas();
  }

  /// A Job that has finished on any cluster stays where it is, even if its policy has changed
  /// since.
  [[nodiscard]] bool has_finished(const Part& part) const {
    const auto& copies = history_of(part).copies;
    return std::any_of(copies.begin(), copies.end(), [](const auto& copy_history) {
      return copy_history.second.work.any(Time(),
                                          [](const WorkState& work) { return work.has_finished; });
    });
  }

  [[nodiscard]] bool holds_data(const Part& part, const std::string& cluster) const {
    // A StatefulSet with `whenDeleted: Delete` may create a PVC at any time.
    const bool owns_claim =
        part.role == Role::workload && (history_of(part).on(cluster).owns_claim.current() ||
                                        (m_app.kind == Kind::stateful_set && m_app.owns_volume));
    return !m_app.deletes_volumes &&
           (owns_claim || part.role == Role::volume || part.role == Role::definition);
  }

  /// Whether the part's copy is running and healthy on every target.
  [[nodiscard]] bool is_up(const Part& part) const {
    const ReplicasByCluster& targets = binding_spec_of(part).targets;
    return std::all_of(targets.begin(), targets.end(), [&](const auto& target) {
      const auto& running = history_of(part).on(target.first).healthy.current();
      return running && (!is_scaled(part) || running->replicas > 0);
    });
  }

  /// An old copy that runs no replicas needs a healthy replacement, but not one that runs any.
  [[nodiscard]] bool is_replaced(const Part& part, const std::string& cluster) const {
    const ReplicasByCluster& targets = binding_spec_of(part).targets;
    const auto is_healthy_there = [&](const auto& target) {
      return history_of(part).on(target.first).healthy.current().has_value();
    };
    return is_up(part) || (work_of(part, cluster).version.replicas == 0 &&
                           std::all_of(targets.begin(), targets.end(), is_healthy_there));
  }

  /// Whether the part has a reason of its own to be on the cluster.
  [[nodiscard]] bool stays_anyway(const Part& part, const std::string& cluster) const {
    const BindingSpec& binding_spec = binding_spec_of(part);
    const auto task = binding_spec.tasks.find(cluster);
    if (task == binding_spec.tasks.end() || part.is_dependency()) {
      return binding_spec.targets.contains(cluster);
    }
    return (task->second.purge_mode == "Never" && m_app.application_purge == "Never") ||
           holds_data(part, cluster) || !is_up(part);
  }

  /// Whether another part may be what keeps this one on the cluster.
  [[nodiscard]] bool stays_with_another(const Part& part, const std::string& cluster) const {
    return std::any_of(m_parts.begin(), m_parts.end(), [&](const Part& other) {
      return (other.role == Role::workload || other.is_frontend()) && other.role != part.role &&
             stays_anyway(other, cluster);
    });
  }

  /// Whether the workload's Service, Ingress or PodDisruptionBudget has already left the cluster,
  /// by an eviction or a change of its placement. Cancelling the workload's eviction would then
  /// split the application.
  [[nodiscard]] bool has_frontend_left(const std::string& cluster) const {
    return std::any_of(m_parts.begin(), m_parts.end(), [&](const Part& part) {
      return part.is_frontend() &&
             (history_of(part).on(cluster).moved_away_at ||
              (m_world.control_plane().get(part.ref) && !binding_spec_of(part).names(cluster)));
    });
  }

  /// Whether the core can be expected to cancel the eviction. A workload may be unable to return to
  /// the cluster after application failover, or if it has fewer replicas to divide than clusters.
  [[nodiscard]] bool can_be_cancelled(const Part& part, const std::string& cluster) const {
    const auto& eviction = history_of(part).on(cluster).eviction;
    return part.role == Role::workload && eviction && !eviction->is_cancelled_replacement &&
           contains(m_app.clusters, cluster) && m_app.application_purge.empty() &&
           !has_finished(part) && !has_frontend_left(cluster) &&
           (!m_app.is_divided() || m_app.replicas >= std::ssize(m_app.clusters));
  }

  [[nodiscard]] Finding check_tasks(const Part& part) const {
    for (const auto& [cluster, task] : binding_spec_of(part).tasks) {
      const std::string eviction =
          fmt::format("the eviction of {} from {}", part.ref.name, cluster);
      const bool is_directly = task.purge_mode == "Directly";
      const bool has_reason =
          stays_with_another(part, cluster) ||
          (is_directly ? holds_data(part, cluster) : stays_anyway(part, cluster));
      if (m_history.clusters.at(cluster).is_terminating_or_gone || !has_reason) {
        return Violation{Guarantee::nothing_left_behind, eviction + " never ends"};
      }
      if (!is_replaced(part, cluster) && task.purge_mode != "Never" &&
          can_be_cancelled(part, cluster)) {
        return Violation{Guarantee::reassessed_on_recovery,
                         eviction + " is not cancelled, though no replacement is healthy"};
      }
    }
    return std::nullopt;
  }

  [[nodiscard]] Finding check_targets(const Part& part) const {
    const BindingSpec& binding_spec = binding_spec_of(part);
    Names candidates = m_app.clusters;
    std::erase_if(candidates, [&](const std::string& name) {
      return binding_spec.tasks.contains(name) ||
             m_history.clusters.at(name).is_terminating_or_gone;
    });
    // karmada-scheduler never returns to an affinity before the one that it last used, and `guard`
    // leaves an eviction under the purge mode `Never` alone.
    if (m_world.script.is_karmada && m_app.strategy == Strategy::in_order &&
        binding_spec.targets.empty()) {
      const auto last = std::find_if(m_app.clusters.rbegin(), m_app.clusters.rend(),
                                     [&](const std::string& name) {
                                       return binding_spec.tasks.contains(name) &&
                                              binding_spec.tasks.at(name).purge_mode == "Never";
                                     });
      const Names passed(m_app.clusters.begin(), last.base());
      std::erase_if(candidates, [&](const std::string& name) { return contains(passed, name); });
    }
    const bool is_allowed =
        std::all_of(binding_spec.targets.begin(), binding_spec.targets.end(),
                    [&](const auto& target) { return contains(candidates, target.first); });
    const bool is_single =
        m_app.strategy == Strategy::one_of || m_app.strategy == Strategy::in_order;
    const bool is_fully_placed =
        candidates.empty() ||
        (m_app.is_divided() && is_scaled(part)
             ? total(binding_spec.targets) == m_app.replicas
             : binding_spec.targets.size() == (is_single ? 1 : candidates.size()));
    if ((!is_allowed || !is_fully_placed) && !has_finished(part)) {
      return Violation{Guarantee::convergence, part.ref.name + " is not placed as its policy says"};
    }
    return std::nullopt;
  }

  [[nodiscard]] Finding check_binding(const Part& part) const {
    if (part.is_dependency()) {
      return std::nullopt;
    }
    if (!m_world.control_plane().get(part.ref)) {
      if (m_world.control_plane().get(binding_of(part.ref))) {
        return Violation{Guarantee::nothing_left_behind,
                         part.ref.name + " is deleted, and its binding remains"};
      }
      return std::nullopt;
    }
    const Finding finding = check_targets(part);
    return finding ? finding : check_tasks(part);
  }

  [[nodiscard]] Finding check_wanted_copy(const Part& part, const std::string& cluster) const {
    const std::string name = fmt::format("{} on {}", part.ref.name, cluster);
    const auto copy = m_world.server(cluster).get(part.ref);
    const bool is_managed_copy = copy && is_managed(*copy);
    const auto& tasks = binding_spec_of(part).tasks;
    // Under `Directly`, the new copy waits until the old copy is gone. `check_tasks` checks that
    // the old copy has a reason to stay.
    const bool awaits_old_copy = std::any_of(tasks.begin(), tasks.end(), [&](const auto& task) {
      return task.second.purge_mode == "Directly" && !part.is_dependency();
    });
    const WorkState& work = work_of(part, cluster);
    if ((copy && !is_managed_copy && !m_app.overwrite) || awaits_old_copy || work.has_finished ||
        (!work.exists && has_finished(part))) {
      return std::nullopt;
    }
    const Object resource = m_world.control_plane().get(part.ref).value();
    Version wanted = version_of(resource.json());
    if (is_scaled(part) && m_app.is_divided()) {
      wanted.replicas = binding_spec_of(part).targets.at(cluster);
    }
    if (contains(m_app.zero_replicas_on, cluster)) {
      wanted.replicas = 0;
    }
    if (!is_managed_copy || version_of(copy->json()) != wanted ||
        copy->annotation("resourcetemplate.karmada.io/uid") != resource.uid() ||
        kubeio::has(copy->json(), "spec.minReadySeconds") !=
            (is_scaled(part) && contains(m_app.overridden_on, cluster))) {
      return Violation{Guarantee::convergence, name + " is wanted, and is missing or out of date"};
    }
    // The auditor trusts a Work's reported health if the report was true when it was written. So
    // only this check finds a report that is never corrected.
    if (part.role == Role::workload && work_of(part, cluster).is_healthy && !is_healthy(*copy) &&
        m_app.kind != Kind::flink) {
      return Violation{Guarantee::convergence,
                       name + " is not healthy, and its Work says that it is"};
    }
    return std::nullopt;
  }

  [[nodiscard]] Finding check_copy(const Part& part, const std::string& cluster) const {
    const BindingSpec& workload = binding_spec_of(m_parts.back());
    const bool follows =
        part.is_dependency() ||
        (part.role == Role::config && policy_of(m_app).json()["spec"]["propagateDeps"].flag());
    if (!m_history.clusters.at(cluster).is_terminating_or_gone) {
      if (binding_spec_of(part).targets.contains(cluster) ||
          (follows && workload.targets.contains(cluster))) {
        return check_wanted_copy(part, cluster);
      }
      const bool has_task = binding_spec_of(part).tasks.contains(cluster);
      if ((follows && workload.names(cluster)) || (has_task && !part.is_dependency()) ||
          (has_task && holds_data(part, cluster) &&
           m_world.control_plane().get(workload_ref(m_app)))) {
        return std::nullopt;
      }
    }
    const auto copy = m_world.server(cluster).get(part.ref);
    const auto works = m_world.control_plane().list({kinds::k_work, "karmada-es-" + cluster});
    const auto is_for_part = [&](const Object& work) {
      return manifest_name_of(work) == part.ref.name;
    };
    if ((copy && is_managed(*copy)) || std::any_of(works.begin(), works.end(), is_for_part)) {
      return Violation{Guarantee::nothing_left_behind,
                       fmt::format("{} on {} is not wanted, and it or its Work remains",
                                   part.ref.name, cluster)};
    }
    return std::nullopt;
  }

  World& m_world;
  const History& m_history;
  const App& m_app;
  std::vector<Part> m_parts;
};

}  // namespace

Finding check_convergence(World& world, const History& history, const std::vector<App>& apps) {
  if (auto finding = check_clusters(world)) {
    return finding;
  }
  for (const App& app : apps) {
    if (auto finding = ConvergenceChecker(world, history, app).check()) {
      return finding;
    }
  }
  for (const Object& work : world.control_plane().list({kinds::k_work})) {
    if (work.is_terminating() || kubeio::flag_at(work.json(), "spec.suspendDispatching")) {
      return Violation{Guarantee::nothing_left_behind,
                       describe(work.ref(kinds::k_work)) + " stays terminating or suspended"};
    }
  }
  return std::nullopt;
}

}  // namespace simulation
