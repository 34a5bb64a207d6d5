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
constexpr std::int64_t k_room_score = 1000;
/// The number of region sets grows exponentially. After trying this many, the search takes the best
/// so far.
constexpr int k_search_limit = 200'000;

/// Sorts the current targets first, then by descending `available`, then by name.
void rank(Candidates& candidates) {
  std::sort(candidates.begin(), candidates.end(), [](const Candidate& a, const Candidate& b) {
    return std::tuple(a.is_target, a.available(), b.cluster->name) >
           std::tuple(b.is_target, b.available(), a.cluster->name);
  });
}

Result<Candidates> by_cluster(const Demand& demand, const Spread& limits, Candidates ranked) {
  if (std::ssize(ranked) < limits.min_groups) {
    return fail({.cause = fmt::format("minGroups asks for {} clusters, and {} can be used",
                                      limits.min_groups, ranked.size())});
  }
  const auto end =
      ranked.begin() + std::clamp<std::int64_t>(limits.max_groups, 0, std::ssize(ranked));
  const auto is_enough = [&] {
    std::int64_t available = 0;
    std::for_each(ranked.begin(), end, [&](const Candidate& one) { available += one.available(); });
    return demand.placement.division == Division::duplicated || available >= demand.replicas;
  };
  // Until the replicas fit, each chosen cluster, from last to first, is swapped for the unchosen
  // cluster that can run the most replicas, if that cluster can run more.
  for (auto chosen = end; chosen != ranked.begin() && !is_enough();) {
    --chosen;
    const auto roomiest = std::max_element(end, ranked.end(), [](const auto& a, const auto& b) {
      return a.available() < b.available();
    });
    if (roomiest != ranked.end() && roomiest->available() > chosen->available()) {
      std::iter_swap(chosen, roomiest);
    }
  }
  if (end == ranked.begin()) {
    return fail({.cause = "the spread constraint has no maxGroups, so it chooses no cluster"});
  }
  if (!is_enough()) {
    return fail({.cause = fmt::format(
                     "maxGroups allows {} of the clusters, and those have no room for {} replicas",
                     end - ranked.begin(), demand.replicas)});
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
std::int64_t score_for_copies(const Demand& demand, const Candidates& clusters) {
  std::int64_t roomy = 0;
  std::int64_t score = 0;
  for (const Candidate& candidate : clusters) {
    if (candidate.available() >= demand.replicas) {
      ++roomy;
      score += candidate.is_target ? k_target_score : 0;
    }
  }
  return roomy == 0 ? 0 : (roomy * k_room_score) + (score / roomy);
}

/// A region's score for a divided workload, by how much of an even share of the replicas its best
/// clusters can run.
std::int64_t score_for_shares(const Demand& demand, const Candidates& clusters,
                              const Spread& region_limits, const Spread& cluster_limits) {
  const std::int64_t regions = std::max<std::int64_t>(region_limits.min_groups, 1);
  const std::int64_t share = (demand.replicas / regions) + (demand.replicas % regions > 0 ? 1 : 0);
  std::int64_t available = 0;
  std::int64_t score = 0;
  std::int64_t used = 0;
  for (const Candidate& candidate : clusters) {
    available += candidate.available();
    score += candidate.is_target ? k_target_score : 0;
    if (++used >= std::max(regions, cluster_limits.min_groups) && available >= share) {
      break;
    }
  }
  return (std::min(available, share) * k_room_score) + (score / std::max<std::int64_t>(used, 1));
}

/// A set of regions. Once the set is complete, it is sorted by descending score.
struct Choice {
  std::vector<const Region*> regions;
  std::int64_t score = 0;
  std::int64_t clusters = 0;
};

/// A depth-first search for the sets of regions that meet the constraints. A set is not extended
/// once it meets them.
struct Search {
  const std::vector<Region>& regions;
  Spread limits;
  std::int64_t clusters_needed = 0;
  int budget = k_search_limit;
  std::vector<Choice> found;

  void extend(Choice choice, std::size_t from) {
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
      Choice larger = choice;
      larger.regions.push_back(&regions[i]);
      larger.score += regions[i].score;
      larger.clusters += std::ssize(regions[i].clusters);
      extend(std::move(larger), i + 1);
    }
  }
};

/// The set with the highest score. If a prefix of that set also meets the constraints, the prefix
/// is chosen instead, as in Karmada.
const Choice& best_of(std::vector<Choice>& choices) {
  std::stable_sort(choices.begin(), choices.end(), [](const Choice& a, const Choice& b) {
    return std::tie(a.score, a.clusters) > std::tie(b.score, b.clusters);
  });
  const Choice* best = &choices.front();
  for (const Choice& choice : choices) {
    if (choice.regions.size() < best->regions.size() &&
        std::equal(choice.regions.begin(), choice.regions.end(), best->regions.begin())) {
      best = &choice;
    }
  }
  return *best;
}

Result<Candidates> by_region(const Demand& demand, const Spread& limits,
                             const Spread& cluster_limits, const Candidates& ranked) {
  std::map<std::string, Candidates> grouped;
  for (const Candidate& candidate : ranked) {
    grouped[candidate.cluster->region].push_back(candidate);
  }
  std::vector<Region> regions;
  regions.reserve(grouped.size());
  for (const auto& [name, clusters] : grouped) {
    regions.push_back({name, clusters,
                       demand.placement.division == Division::duplicated
                           ? score_for_copies(demand, clusters)
                           : score_for_shares(demand, clusters, limits, cluster_limits)});
  }
  std::stable_sort(regions.begin(), regions.end(), [](const Region& a, const Region& b) {
    return std::pair(a.clusters.size(), b.score) < std::pair(b.clusters.size(), a.score);
  });
  Search search{.regions = regions, .limits = limits, .clusters_needed = cluster_limits.min_groups};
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

Result<Candidates> spread(const Demand& demand, Candidates candidates) {
  rank(candidates);
  const Placement& placement = demand.placement;
  if (placement.spreads.empty() || placement.division == Division::static_weight) {
    return candidates;
  }
  const Spread* clusters = placement.spread_by("cluster");
  if (clusters == nullptr) {
    return fail({.cause = "the spread constraints need one with spreadByField: cluster"});
  }
  if (const Spread* regions = placement.spread_by("region")) {
    return by_region(demand, *regions, *clusters, candidates);
  }
  return by_cluster(demand, *clusters, std::move(candidates));
}

}  // namespace core
