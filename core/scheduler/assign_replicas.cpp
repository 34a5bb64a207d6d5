// Divides a workload's replicas among the chosen clusters: by static weight, by available replicas,
// or aggregated. Karmada's counterpart is AssignReplicas in pkg/scheduler/core.

#include <algorithm>
#include <cmath>
#include <limits>

#include <fmt/core.h>

#include "core/api/hash.hpp"
#include "core/scheduler/apportion.hpp"
#include "core/scheduler/candidate.hpp"

namespace core {
namespace {

struct Share {
  std::string cluster;
  std::int64_t weight = 0;
  std::int64_t limit = std::numeric_limits<std::int64_t>::max();
  /// Replicas that the cluster already has, and that are not divided again.
  std::int64_t kept = 0;
  std::int64_t seats = 0;  ///< Replicas that `apportion` has given to the cluster.
};

using Shares = std::vector<Share>;

/// Webster's method, as in Karmada: each replica goes to the cluster with the largest weight / (2 *
/// seats + 1). A tie goes to the cluster with fewer seats, and then by name. The UID decides
/// whether names ascend or descend, so that no cluster wins the ties of every workload.
void apportion(Shares& shares, std::int64_t count, const std::string& uid) {
  const bool descending = !uid.empty() && fnv1a(uid) % 2 == 1;
  const auto claim = [](const Share& share) {
    return static_cast<double>(share.weight) / static_cast<double>((2 * share.seats) + 1);
  };
  const auto comes_first = [&](const Share& a, const Share& b) {
    if (claim(a) != claim(b)) {
      return claim(a) > claim(b);
    }
    if (a.seats != b.seats) {
      return a.seats < b.seats;
    }
    return descending ? a.cluster > b.cluster : a.cluster < b.cluster;
  };
  double total = 0;
  for (const Share& share : shares) {
    total += static_cast<double>(share.weight);
  }
  if (total <= 0) {
    return;
  }
  // Each cluster is certain to get nearly its proportional share. That part is assigned at once,
  // and only the last few replicas are assigned one by one.
  const auto sure = static_cast<double>(count - std::ssize(shares));
  for (Share& share : shares) {
    share.seats =
        std::llround(std::max(0.0, (sure * static_cast<double>(share.weight) / total) - 1));
    count -= share.seats;
  }
  for (; count > 0; --count) {
    ++std::min_element(shares.begin(), shares.end(), comes_first)->seats;
  }
}

Result<Shares> by_static_weight(const Demand& demand, const Candidates& chosen) {
  Shares open;
  for (const Candidate& candidate : chosen) {
    Share& share = open.emplace_back(Share{.cluster = candidate.cluster->name});
    for (const Weight& weight : demand.placement.weights) {
      if (weight.clusters.matches(*candidate.cluster)) {
        share.weight = std::max(share.weight, weight.weight);
      }
    }
    if (candidate.closed) {
      share.limit = candidate.assigned;
    }
  }
  const auto is_unweighted = [](const Share& share) { return share.weight == 0; };
  if (std::all_of(open.begin(), open.end(), is_unweighted)) {
    std::for_each(open.begin(), open.end(), [](Share& share) { share.weight = 1; });
  }
  std::erase_if(open, is_unweighted);

  // A cluster that would exceed its limit is fixed at the limit, and the remaining replicas are
  // divided again among the others.
  Shares held;
  for (std::int64_t count = demand.replicas; !open.empty();) {
    apportion(open, count, demand.resource.uid);
    const auto over = std::find_if(open.begin(), open.end(),
                                   [](const Share& share) { return share.seats > share.limit; });
    if (over == open.end()) {
      held.insert(held.end(), open.begin(), open.end());
      return held;
    }
    over->seats = over->limit;
    count -= over->seats;
    held.push_back(*over);
    open.erase(over);
  }
  return fail({.cause = "no ready cluster can take the added replicas"});
}

/// For the Aggregated strategy: takes clusters until they have room for `count` replicas, and sets
/// the weight of the rest to zero. Clusters in use come first, then those with the most room.
void aggregate(Shares& shares, std::int64_t count) {
  std::stable_sort(shares.begin(), shares.end(), [](const Share& a, const Share& b) {
    return std::pair(a.kept > 0, a.weight) > std::pair(b.kept > 0, b.weight);
  });
  for (Share& share : shares) {
    if (count <= 0) {
      share.weight = 0;
    }
    count -= share.weight;
  }
}

Result<Shares> by_room(const Demand& demand, const Candidates& chosen) {
  std::int64_t assigned = 0;
  for (const Candidate& candidate : chosen) {
    assigned += candidate.assigned;
  }
  const bool grows = !demand.fresh && assigned <= demand.replicas;
  const std::int64_t count = grows ? demand.replicas - assigned : demand.replicas;
  Shares shares;
  std::int64_t room = 0;
  for (const Candidate& candidate : chosen) {
    Share& share = shares.emplace_back(Share{.cluster = candidate.cluster->name});
    if (grows) {
      share.weight = candidate.room;
      share.kept = candidate.assigned;
    } else {
      share.weight = demand.fresh ? candidate.available() : candidate.assigned;
    }
    room += share.weight;
  }
  if (room < count) {
    return fail({.cause = fmt::format("the clusters have no room for {} replicas", count)});
  }
  if (demand.placement.division == Division::aggregated) {
    if (!grows && !demand.fresh) {
      // In a scale-down, ties are broken by name, which is the order of the binding's clusters.
      std::sort(shares.begin(), shares.end(),
                [](const Share& a, const Share& b) { return a.cluster < b.cluster; });
    }
    aggregate(shares, count);
  }
  apportion(shares, count, demand.resource.uid);
  return shares;
}

}  // namespace

std::vector<Target> apportion_like(std::vector<Target> targets, std::int64_t count,
                                   const std::string& uid) {
  Shares shares;
  for (const Target& target : targets) {
    shares.push_back({.cluster = target.name, .weight = target.replicas});
  }
  apportion(shares, count, uid);
  for (std::size_t i = 0; i < targets.size(); ++i) {
    targets[i].replicas = shares[i].seats;
  }
  return targets;
}

Result<std::vector<Target>> divide(const Demand& demand, const Candidates& chosen) {
  std::vector<Target> targets;
  if (demand.is_divided()) {
    const auto shares = demand.placement.division == Division::static_weight
                            ? by_static_weight(demand, chosen)
                            : by_room(demand, chosen);
    if (!shares) {
      return fail(shares.error());
    }
    for (const Share& share : *shares) {
      targets.push_back({share.cluster, share.kept + share.seats});
    }
  } else {
    for (const Candidate& candidate : chosen) {
      targets.push_back({candidate.cluster->name, demand.replicas});
    }
  }
  if (demand.is_workload()) {
    std::erase_if(targets, [](const Target& target) { return target.replicas <= 0; });
  }
  std::sort(targets.begin(), targets.end());
  return targets;
}

}  // namespace core
