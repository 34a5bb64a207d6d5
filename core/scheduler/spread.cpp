// Selects clusters by a placement's spread constraints. Karmada's counterpart is
// pkg/scheduler/core/spreadconstraint.

#include <algorithm>
#include <map>
#include <tuple>

#include <fmt/core.h>

#include "core/scheduler/candidate.hpp"

namespace core {
namespace {

constexpr std::int64_t k_target_score = 100;
constexpr std::int64_t k_capacity_score = 1000;
/// The number of region sets grows exponentially. After trying this many, the search takes the best
/// so far.
constexpr int k_search_limit = 200'000;

/// Sorts the current targets first, then by descending `capacity`, then by name.
void rank(Candidates& candidates) {
  std::sort(candidates.begin(), candidates.end(), [](const Candidate& a, const Candidate& b) {
    return std::tuple(a.is_target, a.capacity(), b.cluster->name) >
           std::tuple(b.is_target, b.capacity(), a.cluster->name);
  });
}

Result<Candidates> by_cluster(const ScheduleRequest& request, const SpreadConstraint& limits,
                              Candidates ranked) {
  if (std::ssize(ranked) < limits.min_groups) {
    return fail({.cause = fmt::format("minGroups asks for {} clusters, and {} can be used",
                                      limits.min_groups, ranked.size())});
  }
  const auto end =
      ranked.begin() + std::clamp<std::int64_t>(limits.max_groups, 0, std::ssize(ranked));
  const auto is_enough = [&] {
    std::int64_t capacity = 0;
    std::for_each(ranked.begin(), end, [&](const Candidate& one) { capacity += one.capacity(); });
    return request.placement.division == Division::duplicated || capacity >= request.replicas;
  };
  // Until the replicas fit, each chosen cluster, from last to first, is swapped for the unchosen
  // cluster that can run the most replicas, if that cluster can run more.
  for (auto chosen = end; chosen != ranked.begin() && !is_enough();) {
    --chosen;
    const auto largest = std::max_element(end, ranked.end(), [](const auto& a, const auto& b) {
      return a.capacity() < b.capacity();
    });
    if (largest != ranked.end() && largest->capacity() > chosen->capacity()) {
      std::iter_swap(chosen, largest);
    }
  }
  if (end == ranked.begin()) {
    return fail({.cause = "the spread constraint has no maxGroups, so it chooses no cluster"});
  }
  if (!is_enough()) {
    return fail({.cause = fmt::format(
                     "maxGroups allows {} of the clusters, and those have no room for {} replicas",
                     end - ranked.begin(), request.replicas)});
  }
  ranked.erase(end, ranked.end());
  return ranked;
}

struct Region {
  std::string name;
  Candidates clusters;  ///< In the order of `rank`.
  std::int64_t score = 0;
};

/// A region's score for a duplicated workload, by how many of its clusters can run all the
/// replicas.
std::int64_t score_for_duplicated(const ScheduleRequest& request, const Candidates& clusters) {
  std::int64_t large_enough = 0;
  std::int64_t score = 0;
  for (const Candidate& candidate : clusters) {
    if (candidate.capacity() >= request.replicas) {
      ++large_enough;
      score += candidate.is_target ? k_target_score : 0;
    }
  }
  return large_enough == 0 ? 0 : (large_enough * k_capacity_score) + (score / large_enough);
}

/// A region's score for a divided workload, by how much of an even share of the replicas its best
/// clusters can run.
std::int64_t score_for_divided(const ScheduleRequest& request, const Candidates& clusters,
                               const SpreadConstraint& region_limits,
                               const SpreadConstraint& cluster_limits) {
  const std::int64_t regions = std::max<std::int64_t>(region_limits.min_groups, 1);
  const std::int64_t share =
      (request.replicas / regions) + (request.replicas % regions > 0 ? 1 : 0);
  std::int64_t capacity = 0;
  std::int64_t score = 0;
  std::int64_t used = 0;
  for (const Candidate& candidate : clusters) {
    capacity += candidate.capacity();
    score += candidate.is_target ? k_target_score : 0;
    if (++used >= std::max(regions, cluster_limits.min_groups) && capacity >= share) {
      break;
    }
  }
  return (std::min(capacity, share) * k_capacity_score) + (score / std::max<std::int64_t>(used, 1));
}

/// A set of regions. Once the set is complete, it is sorted by descending score.
struct RegionSet {
  std::vector<const Region*> regions;
  std::int64_t score = 0;
  std::int64_t clusters = 0;
};

/// A depth-first search for the sets of regions that meet the constraints. A set is not extended
/// once it meets them.
struct RegionSearch {
  const std::vector<Region>& regions;
  SpreadConstraint limits;
  std::int64_t clusters_needed = 0;
  int budget = k_search_limit;
  std::vector<RegionSet> found;

  void extend(RegionSet choice, std::size_t from) {
    const std::int64_t size = std::ssize(choice.regions);
    if (size > 0 && size >= limits.min_groups && choice.clusters >= clusters_needed) {
      std::sort(choice.regions.begin(), choice.regions.end(), [](const auto* a, const auto* b) {
        return std::tie(a->score, b->name) > std::tie(b->score, a->name);
      });
      found.push_back(std::move(choice));
      return;
    }
    for (std::size_t i = from; i < regions.size() && size < limits.max_groups && budget > 0; ++i) {
      --budget;
      RegionSet larger = choice;
      larger.regions.push_back(&regions[i]);
      larger.score += regions[i].score;
      larger.clusters += std::ssize(regions[i].clusters);
      extend(std::move(larger), i + 1);
    }
  }
};

/// The set with the highest score. If a prefix of that set also meets the constraints, the prefix
/// is chosen instead, as in Karmada.
const RegionSet& best_of(std::vector<RegionSet>& choices) {
  std::stable_sort(choices.begin(), choices.end(), [](const RegionSet& a, const RegionSet& b) {
    return std::tie(a.score, a.clusters) > std::tie(b.score, b.clusters);
  });
  const RegionSet* best = &choices.front();
  for (const RegionSet& choice : choices) {
    if (choice.regions.size() < best->regions.size() &&
        std::equal(choice.regions.begin(), choice.regions.end(), best->regions.begin())) {
      best = &choice;
    }
  }
  return *best;
}

Result<Candidates> by_region(const ScheduleRequest& request, const SpreadConstraint& limits,
                             const SpreadConstraint& cluster_limits, const Candidates& ranked) {
  std::map<std::string, Candidates> grouped;
  for (const Candidate& candidate : ranked) {
    grouped[candidate.cluster->region].push_back(candidate);
  }
  std::vector<Region> regions;
  regions.reserve(grouped.size());
  for (const auto& [name, clusters] : grouped) {
    regions.push_back({name, clusters,
                       request.placement.division == Division::duplicated
                           ? score_for_duplicated(request, clusters)
                           : score_for_divided(request, clusters, limits, cluster_limits)});
  }
  std::stable_sort(regions.begin(), regions.end(), [](const Region& a, const Region& b) {
    return std::pair(a.clusters.size(), b.score) < std::pair(b.clusters.size(), a.score);
  });
  RegionSearch search{
      .regions = regions, .limits = limits, .clusters_needed = cluster_limits.min_groups};
  search.extend({}, 0);
  if (search.found.empty()) {
    return fail({.cause = fmt::format(
                     "the spread constraints cannot be met by {} usable clusters in {} regions",
                     ranked.size(), regions.size())});
  }
  Candidates chosen;
  Candidates rest;
  for (const Region* region : best_of(search.found).regions) {
    chosen.push_back(region->clusters.front());
    rest.insert(rest.end(), region->clusters.begin() + 1, region->clusters.end());
  }
  rank(rest);
  for (const Candidate& candidate : rest) {
    if (std::ssize(chosen) < cluster_limits.max_groups) {
      chosen.push_back(candidate);
    }
  }
  return chosen;
}

}  // namespace

Result<Candidates> select_clusters(const ScheduleRequest& request, Candidates candidates) {
  rank(candidates);
  const Placement& placement = request.placement;
  if (placement.spreads.empty() || placement.division == Division::static_weight) {
    return candidates;
  }
  const SpreadConstraint* clusters = placement.spread_by("cluster");
  if (clusters == nullptr) {
    return fail({.cause = "the spread constraints need one with spreadByField: cluster"});
  }
  if (const SpreadConstraint* regions = placement.spread_by("region")) {
    return by_region(request, *regions, *clusters, candidates);
  }
  return by_cluster(request, *clusters, std::move(candidates));
}

}  // namespace core
