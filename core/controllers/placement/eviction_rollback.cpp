#include "core/controllers/placement/eviction_rollback.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace core {
namespace {

/// The first affinity that matches all of the targets or, if there is none, the first that matches
/// `cluster`.
const Affinity* affinity_for(const Situation& situation, const std::vector<Target>& targets,
                             const std::string& cluster) {
  const auto& affinities = situation.demand.placement.affinities;
  for (const auto& covered : {targets, std::vector<Target>{{cluster}}}) {
    for (const Affinity& affinity : affinities) {
      if (std::all_of(covered.begin(), covered.end(), [&](const Target& target) {
            const Cluster* one = find_cluster(situation.fleet, target.name);
            return one == nullptr || affinity.matches(*one);
          })) {
        return &affinity;
      }
    }
  }
  return nullptr;
}

/// Runs the scheduler on the proposal, and returns the result if `cluster` is still a target in it.
std::optional<Layout> settled(const Situation& situation, Layout proposal,
                              const std::string& cluster) {
  std::sort(proposal.targets.begin(), proposal.targets.end());
  const Affinity* affinity = affinity_for(situation, proposal.targets, cluster);
  if (affinity == nullptr) {
    return std::nullopt;
  }
  proposal.affinity = affinity->name;
  if (situation.is_scheduled_here) {
    Demand demand = situation.demand;
    demand.current = proposal.targets;
    demand.affinity = proposal.affinity;
    demand.fresh = false;
    demand.evicting = true;
    std::erase_if(demand.barred,
                  [&](const std::string& name) { return proposal.eviction_from(name) == nullptr; });
    Schedule result = schedule(demand, situation.fleet, situation.settings.guards);
    proposal.targets = std::move(result.targets);
    proposal.affinity = std::move(result.affinity);
  }
  return find_target(proposal.targets, cluster) != nullptr ? std::optional(proposal) : std::nullopt;
}

/// Takes back the replicas that the replacements were given, or drops the replacements of a
/// workload that is not divided. Clusters whose copy is not healthy lose theirs first.
void take_back(const Situation& situation, const std::vector<Target>& before,
               std::vector<Target>& targets) {
  std::stable_partition(targets.begin(), targets.end(), [&](const Target& target) {
    return situation.binding.health_in(target.name) != Health::healthy;
  });
  const bool is_divided = situation.demand.is_divided();
  std::int64_t excess = is_divided ? total_replicas(targets) - situation.demand.replicas
                                   : std::ssize(targets) - std::ssize(before);
  std::vector<Target> kept;
  for (Target target : targets) {
    const Target* old = find_target(before, target.name);
    if (is_divided) {
      const std::int64_t gained = target.replicas - (old != nullptr ? old->replicas : 0);
      const std::int64_t taken = std::max<std::int64_t>(std::min(gained, excess), 0);
      target.replicas -= taken;
      excess -= taken;
      if (target.replicas > 0) {
        kept.push_back(target);
      }
    } else if (old == nullptr && excess > 0) {
      --excess;
    } else {
      kept.push_back(target);
    }
  }
  targets = std::move(kept);
}

}  // namespace

std::optional<Layout> restored(const Situation& situation, const Eviction& eviction) {
  const std::vector<Target> before = eviction.before.value_or(std::vector<Target>());
  Layout proposal = situation.layout;
  for (const Eviction& other : situation.layout.evictions) {
    const EvictionTask& task = other.task;
    if (task.cluster == eviction.task.cluster ||
        (task.reason == k_displaced_reason && other.before == eviction.before &&
         affinity_for(situation, {{task.cluster}}, task.cluster) != nullptr)) {
      proposal.targets.push_back({task.cluster, task.replicas});
      proposal.forget_eviction(task.cluster);
    }
  }
  take_back(situation, before, proposal.targets);
  auto layout = settled(situation, std::move(proposal), eviction.task.cluster);
  const auto drops_finished_job = [&](const std::string& cluster) {
    return layout && find_target(layout->targets, cluster) == nullptr;
  };
  if (std::any_of(situation.job.finished_on.begin(), situation.job.finished_on.end(),
                  drops_finished_job)) {
    return std::nullopt;
  }
  // A displaced cluster that gets no replicas back keeps its eviction task, and so keeps its copy.
  for (const Eviction& other : layout ? situation.layout.evictions : std::vector<Eviction>()) {
    const std::string& cluster = other.task.cluster;
    if (layout && find_target(layout->targets, cluster) == nullptr &&
        layout->eviction_from(cluster) == nullptr) {
      layout->evictions.push_back(other);
    }
  }
  return layout;
}

std::optional<Layout> readmitted(const Situation& situation, const std::string& cluster,
                                 std::int64_t replicas) {
  const Layout& layout = situation.layout;
  const Demand& demand = situation.demand;
  const std::int64_t missing = demand.replicas - total_replicas(layout.targets);
  if (demand.is_divided() && missing <= 0) {
    return std::nullopt;
  }
  Layout proposal = layout;
  proposal.forget_eviction(cluster);
  const std::int64_t share = replicas > 0 ? std::min(replicas, missing) : missing;
  proposal.targets.push_back({cluster, demand.is_divided() ? share : demand.replicas});
  auto next = settled(situation, std::move(proposal), cluster);
  const auto stays = [&](const Target& one) {
    return find_target(next->targets, one.name) != nullptr;
  };
  return next && std::all_of(layout.targets.begin(), layout.targets.end(), stays) ? next
                                                                                  : std::nullopt;
}

Ruling rescue_copies(const Situation& situation) {
  const Layout& layout = situation.layout;
  if (!situation.settings.guards.judges_return_afresh) {
    return {};
  }
  for (const Copy& copy : situation.copies) {
    const Cluster* cluster = find_cluster(situation.fleet, copy.cluster);
    if (!copy.terminating || cluster == nullptr || cluster->is_ready() ||
        find_target(layout.targets, copy.cluster) != nullptr ||
        layout.eviction_from(copy.cluster) != nullptr) {
      continue;
    }
    if (const auto next = readmitted(situation, copy.cluster, copy.replicas)) {
      return {.next = next,
              .events = {{"Rescued", fmt::format("the copy on {} was marked for deletion, but is "
                                                 "still wanted and has no replacement",
                                                 copy.cluster)}}};
    }
  }
  return {};
}

}  // namespace core
