#include "core/scheduler/scheduler.hpp"

#include <algorithm>
#include <functional>
#include <limits>

#include <fmt/core.h>

#include "core/scheduler/candidate.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

/// One run of the scheduler, with its inputs.
struct SchedulingRun {
  const ScheduleRequest& request;
  const Fleet& fleet;
  const Guards& guards;
  Assume assume = Assume::nothing;

  [[nodiscard]] Candidate make_candidate(const Cluster& cluster) const {
    const TargetCluster* target = find_target(request.current, cluster.name);
    Candidate candidate{.cluster = &cluster,
                        .is_target = target != nullptr,
                        .assigned = target != nullptr ? target->replicas : 0,
                        .takes_no_more = guards.needs_destination && assume == Assume::nothing &&
                                         !cluster.is_ready()};
    if (request.replicas == 0) {
      candidate.available_replicas = std::numeric_limits<std::int32_t>::max();
    } else if (!candidate.takes_no_more) {
      candidate.available_replicas = estimate_available_replicas(cluster, request.requirements);
    }
    return candidate;
  }

  /// The current targets, without the clusters that are deleted, terminating or in
  /// `excluded_clusters`.
  [[nodiscard]] std::vector<TargetCluster> remaining_targets() const {
    std::vector<TargetCluster> targets = request.current;
    std::erase_if(targets, [&](const TargetCluster& target) {
      const Cluster* cluster = find_cluster(fleet, target.name);
      return cluster == nullptr || cluster->object.is_terminating() ||
             kubeio::contains(request.excluded_clusters, target.name);
    });
    std::sort(targets.begin(), targets.end());
    return targets;
  }

  [[nodiscard]] Schedule failure(ScheduleOutcome outcome, std::string message) const {
    return {.outcome = outcome,
            .targets = outcome == ScheduleOutcome::no_cluster_fit ? std::vector<TargetCluster>()
                                                                  : remaining_targets(),
            .affinity = request.affinity,
            .message = std::move(message)};
  }

  /// Keeps a workload that is not divided on its current clusters if they are all still eligible,
  /// instead of swapping some for better ones. Region scores follow the clusters' load, and the
  /// scheduler runs on every change of load, so the workload would otherwise keep moving.
  [[nodiscard]] Candidates keep_current_clusters(const Candidates& eligible,
                                                 Candidates chosen) const {
    const auto is_target = [](const Candidate& candidate) { return candidate.is_target; };
    Candidates current = eligible;
    std::erase_if(current, std::not_fn(is_target));
    const bool moves = chosen.size() >= current.size() &&
                       std::count_if(chosen.begin(), chosen.end(), is_target) < std::ssize(current);
    const bool is_settled = !request.is_divided() && request.keeps_placement() &&
                            current.size() == request.current.size();
    return moves && is_settled ? current : std::move(chosen);
  }

  [[nodiscard]] std::string describe_filter_failures(const ClusterAffinity& affinity) const {
    std::vector<std::string> all;
    for (const Cluster& cluster : fleet) {
      // The clusters that match the affinity are listed first, because their reasons matter most.
      all.insert(affinity.matches(cluster) ? all.begin() : all.end(),
                 cluster.name + " " +
                     filter_cluster(request, affinity, cluster, guards, assume).value_or(""));
    }
    return all.empty() ? "no cluster is attached" : kubeio::first_few(all);
  }

  [[nodiscard]] Schedule schedule_within(const ClusterAffinity& affinity) const {
    Candidates eligible;
    for (const Cluster& cluster : fleet) {
      if (affinity.matches(cluster) &&
          !filter_cluster(request, affinity, cluster, guards, assume)) {
        eligible.push_back(make_candidate(cluster));
      }
    }
    if (eligible.empty()) {
      return failure(ScheduleOutcome::no_cluster_fit,
                     "no cluster fits: " + describe_filter_failures(affinity));
    }
    const auto chosen = select_clusters(request, eligible);
    if (!chosen) {
      return failure(ScheduleOutcome::scheduler_error, chosen.error().cause);
    }
    const auto targets = assign_replicas(request, keep_current_clusters(eligible, *chosen));
    if (!targets) {
      return failure(ScheduleOutcome::unschedulable, targets.error().cause);
    }
    return {.targets = *targets, .affinity = affinity.name};
  }

  /// The index of the affinity that a command such as `drain` has moved the binding to. A command
  /// cannot write the binding's status together with its spec. Until the status catches up, the
  /// affinity in use is therefore the one that matches all the clusters that the command has
  /// chosen.
  [[nodiscard]] std::optional<std::size_t> affinity_of_current_targets() const {
    const auto& all = request.placement.affinities;
    const bool has_moved = !request.excluded_clusters.empty() && !request.current.empty();
    if (all.size() < 2 || !guards.needs_destination || !has_moved || !request.keeps_placement()) {
      return std::nullopt;
    }
    std::optional<std::size_t> found;
    for (std::size_t i = 0; i < all.size(); ++i) {
      const auto is_covered = [&](const TargetCluster& target) {
        const Cluster* cluster = find_cluster(fleet, target.name);
        return cluster != nullptr && all[i].matches(*cluster);
      };
      if (std::all_of(request.current.begin(), request.current.end(), is_covered) &&
          (!found || all[i].name == request.affinity)) {
        found = i;
      }
    }
    return found;
  }

  /// Tries the affinities in order, starting with the one in use. Earlier affinities are tried
  /// last, and only in an eviction or for a workload that has no cluster.
  [[nodiscard]] Schedule run() const {
    const auto& affinities = request.placement.affinities;
    std::size_t first = 0;
    for (std::size_t i = 0; i < affinities.size() && !request.fresh; ++i) {
      first = affinities[i].name == request.affinity ? i : first;
    }
    first = affinity_of_current_targets().value_or(first);
    const bool wraps = guards.needs_destination && (request.evicting || request.current.empty());
    Schedule result = schedule_within(affinities[first]);
    const std::size_t end = affinities.size() + (wraps ? first : 0);
    for (std::size_t i = first + 1; i < end && !result.succeeded(); ++i) {
      if (Schedule next = schedule_within(affinities[i % affinities.size()]); next.succeeded()) {
        result = std::move(next);
      }
    }
    return result;
  }
};

}  // namespace

Schedule schedule(const ScheduleRequest& request, const Fleet& fleet, const Guards& guards) {
  const SchedulingRun scheduling{request, fleet, guards};
  const std::vector<TargetCluster> remaining_targets = scheduling.remaining_targets();
  // A divided workload whose replicas are all assigned stays as it is. That needs at least one
  // target, or a workload with zero replicas and no cluster would count as scheduled.
  const bool is_fully_assigned = !remaining_targets.empty() &&
                                 remaining_targets.size() == request.current.size() &&
                                 total_replicas(remaining_targets) == request.replicas;
  if (request.is_divided() && request.keeps_placement() && is_fully_assigned) {
    return {.targets = remaining_targets, .affinity = request.affinity};
  }
  Schedule result = scheduling.run();
  std::vector<TargetCluster> dropped = remaining_targets;
  std::erase_if(dropped, [&](const TargetCluster& target) {
    return find_target(result.targets, target.name) != nullptr;
  });
  if (dropped.empty() || request.evicting || !guards.respects_failover_gate) {
    return result;
  }
  // Outside an eviction, a cluster may lose the workload only if it would also lose it with every
  // cluster healthy.
  const Schedule if_healthy = SchedulingRun{request, fleet, guards, Assume::health}.run();
  for (const TargetCluster& target : dropped) {
    if (find_target(if_healthy.targets, target.name) != nullptr) {
      return scheduling.failure(
          ScheduleOutcome::unschedulable,
          fmt::format(
              "the workload is kept on {}: it would move only because a cluster is not healthy",
              target.name));
    }
  }
  return result;
}

const Cluster* find_cluster(const Fleet& fleet, const std::string& name) {
  const auto found = std::find_if(fleet.begin(), fleet.end(),
                                  [&](const Cluster& cluster) { return cluster.name == name; });
  return found == fleet.end() ? nullptr : &*found;
}

std::int64_t total_replicas(const std::vector<TargetCluster>& targets) {
  std::int64_t total = 0;
  for (const TargetCluster& target : targets) {
    total += target.replicas;
  }
  return total;
}

}  // namespace core
