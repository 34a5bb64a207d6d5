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
  const auto priority = [](const Share& share) {
    return static_cast<double>(share.weight) / static_cast<double>((2 * share.seats) + 1);
  };
  const auto comes_first = [&](const Share& a, const Share& b) {
    if (priority(a) != priority(b)) {
      return priority(a) > priority(b);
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

Result<Shares> by_static_weight(const ScheduleRequest& request, const Candidates& chosen) {
  Shares open;
  for (const Candidate& candidate : chosen) {
    Share& share = open.emplace_back(Share{.cluster = candidate.cluster->name});
    for (const StaticClusterWeight& weight : request.placement.weights) {
      if (weight.clusters.matches(*candidate.cluster)) {
        share.weight = std::max(share.weight, weight.weight);
      }
    }
    if (candidate.takes_no_more) {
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
  for (std::int64_t count = request.replicas; !open.empty();) {
    apportion(open, count, request.resource.uid);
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

Result<Shares> by_available_replicas(const ScheduleRequest& request, const Candidates& chosen) {
  std::int64_t assigned = 0;
  for (const Candidate& candidate : chosen) {
    assigned += candidate.assigned;
  }
  const bool grows = !request.fresh && assigned <= request.replicas;
  const std::int64_t count = grows ? request.replicas - assigned : request.replicas;
  Shares shares;
  std::int64_t available_replicas = 0;
  for (const Candidate& candidate : chosen) {
    Share& share = shares.emplace_back(Share{.cluster = candidate.cluster->name});
    if (grows) {
      share.weight = candidate.available_replicas;
      share.kept = candidate.assigned;
    } else {
      share.weight = request.fresh ? candidate.capacity() : candidate.assigned;
    }
    available_replicas += share.weight;
  }
  if (available_replicas < count) {
    return fail({.cause = fmt::format("the clusters have no room for {} replicas", count)});
  }
  if (request.placement.division == Division::aggregated) {
    if (!grows && !request.fresh) {
      // In a scale-down, ties are broken by name, which is the order of the binding's clusters.
      std::sort(shares.begin(), shares.end(),
                [](const Share& a, const Share& b) { return a.cluster < b.cluster; });
    }
    aggregate(shares, count);
  }
  apportion(shares, count, request.resource.uid);
  return shares;
}

}  // namespace

std::vector<TargetCluster> divide_proportionally(std::vector<TargetCluster> targets,
                                                 std::int64_t count, const std::string& uid) {
  Shares shares;
  for (const TargetCluster& target : targets) {
    shares.push_back({.cluster = target.name, .weight = target.replicas});
  }
  apportion(shares, count, uid);
  for (std::size_t i = 0; i < targets.size(); ++i) {
    targets[i].replicas = shares[i].seats;
  }
  return targets;
}

Result<std::vector<TargetCluster>> assign_replicas(const ScheduleRequest& request,
                                                   const Candidates& chosen) {
  std::vector<TargetCluster> targets;
  if (request.is_divided()) {
    const auto shares = request.placement.division == Division::static_weight
                            ? by_static_weight(request, chosen)
                            : by_available_replicas(request, chosen);
    if (!shares) {
      return fail(shares.error());
    }
    for (const Share& share : *shares) {
      targets.push_back({share.cluster, share.kept + share.seats});
    }
    // An API server accepts a negative count in `spec.clusters`, and that is no usable weight.
    const auto is_negative = [](const Candidate& candidate) { return candidate.assigned < 0; };
    check_invariant(total_replicas(targets) == request.replicas ||
                        std::any_of(chosen.begin(), chosen.end(), is_negative),
                    "the divided replicas do not add up to the workload's replicas");
  } else {
    for (const Candidate& candidate : chosen) {
      targets.push_back({candidate.cluster->name, request.replicas});
    }
  }
  if (request.is_workload()) {
    std::erase_if(targets, [](const TargetCluster& target) { return target.replicas <= 0; });
  }
  std::sort(targets.begin(), targets.end());
  return targets;
}

}  // namespace core
