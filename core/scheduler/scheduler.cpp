#include "core/scheduler/scheduler.hpp"

#include <algorithm>
#include <functional>
#include <limits>

#include <fmt/core.h>

#include "core/scheduler/candidate.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

using kubeio::items_at;
using kubeio::text_at;

/// With `Assume::health`, every cluster is treated as if it were Ready and its API discovery were
/// complete.
enum class Assume { nothing, health };

bool serves(const Cluster& cluster, const TemplateRef& resource) {
  for (const Json* group : items_at(cluster.object.json(), "status.apiEnablements")) {
    if (text_at(*group, "groupVersion") == resource.api_version) {
      const auto kinds = items_at(*group, "resources");
      return std::any_of(kinds.begin(), kinds.end(),
                         [&](const Json* kind) { return text_at(*kind, "kind") == resource.kind; });
    }
  }
  return false;
}

bool is_partly_discovered(const Cluster& cluster) {
  const auto complete = find_condition(cluster.object, "CompleteAPIEnablements");
  return complete && complete->status != "True";
}

bool lacks_field(const Cluster& cluster, const std::string& field) {
  return (field == "provider" && cluster.provider.empty()) ||
         (field == "region" && cluster.region.empty()) ||
         (field == "zone" && cluster.zones.empty());
}

/// The filters that apply only to a cluster that is not a target yet. They keep a workload off a
/// cluster, but never move one away.
std::optional<std::string> refusal_of_entry(const Demand& demand, const Cluster& cluster,
                                            const Guards& guards, Assume assume) {
  const bool pardoned = assume == Assume::health;
  const auto& tolerations = demand.placement.tolerations;
  for (const Taint& taint : cluster.taints) {
    const bool from_health =
        taint.key == k_not_ready_taint || taint.key == k_unreachable_taint || !cluster.is_ready();
    if (taint.effect != "PreferNoSchedule" && !(pardoned && from_health) &&
        std::none_of(tolerations.begin(), tolerations.end(),
                     [&](const Toleration& toleration) { return toleration.tolerates(taint); })) {
      return fmt::format("has the taint {}:{}", taint.key, taint.effect);
    }
  }
  if (guards.needs_destination && demand.is_workload() && !cluster.is_ready() && !pardoned) {
    return "is not ready";
  }
  if (!serves(cluster, demand.resource) && !(pardoned && is_partly_discovered(cluster))) {
    return fmt::format("does not serve {} {}", demand.resource.api_version, demand.resource.kind);
  }
  return std::nullopt;
}

/// One run of the scheduler, with its inputs.
struct Round {
  const Demand& demand;
  const Fleet& fleet;
  const Guards& guards;
  Assume assume = Assume::nothing;

  [[nodiscard]] std::optional<std::string> refusal(const Affinity& affinity,
                                                   const Cluster& cluster) const {
    if (cluster.object.is_terminating()) {
      return "is being deleted";
    }
    if (!affinity.matches(cluster)) {
      return "does not match the affinity";
    }
    for (const Spread& spread : demand.placement.spreads) {
      if (lacks_field(cluster, spread.field)) {
        return "has no " + spread.field;
      }
    }
    if (kubeio::contains(demand.barred, cluster.name)) {
      return "is being evicted from";
    }
    if (find_target(demand.current, cluster.name) != nullptr) {
      return std::nullopt;
    }
    return refusal_of_entry(demand, cluster, guards, assume);
  }

  [[nodiscard]] Candidate measure(const Cluster& cluster) const {
    const Target* target = find_target(demand.current, cluster.name);
    Candidate candidate{
        .cluster = &cluster,
        .is_target = target != nullptr,
        .assigned = target != nullptr ? target->replicas : 0,
        .closed = guards.needs_destination && assume == Assume::nothing && !cluster.is_ready()};
    if (demand.replicas == 0) {
      candidate.room = std::numeric_limits<std::int32_t>::max();
    } else if (!candidate.closed) {
      candidate.room = room_in(cluster, demand.requirements);
    }
    return candidate;
  }

  /// The current targets, without the clusters that are deleted, terminating or in `barred`.
  [[nodiscard]] std::vector<Target> standing() const {
    std::vector<Target> targets = demand.current;
    std::erase_if(targets, [&](const Target& target) {
      const Cluster* cluster = find_cluster(fleet, target.name);
      return cluster == nullptr || cluster->object.is_terminating() ||
             kubeio::contains(demand.barred, target.name);
    });
    std::sort(targets.begin(), targets.end());
    return targets;
  }

  [[nodiscard]] Schedule failure(Verdict verdict, std::string message) const {
    return {.verdict = verdict,
            .targets = verdict == Verdict::no_cluster_fit ? std::vector<Target>() : standing(),
            .affinity = demand.affinity,
            .message = std::move(message)};
  }

  /// Keeps a workload that is not divided on its current clusters if they are all still eligible,
  /// instead of swapping some for better ones. Region scores follow the clusters' load, and the
  /// scheduler runs on every change of load, so the workload would otherwise keep moving.
  [[nodiscard]] Candidates without_moves(const Candidates& eligible, Candidates chosen) const {
    const auto is_target = [](const Candidate& candidate) { return candidate.is_target; };
    Candidates current = eligible;
    std::erase_if(current, std::not_fn(is_target));
    const bool moves = chosen.size() >= current.size() &&
                       std::count_if(chosen.begin(), chosen.end(), is_target) < std::ssize(current);
    const bool is_settled = !demand.is_divided() && !demand.placement_changed && !demand.fresh &&
                            current.size() == demand.current.size();
    return moves && is_settled ? current : std::move(chosen);
  }

  [[nodiscard]] std::string refusals(const Affinity& affinity) const {
    std::vector<std::string> all;
    for (const Cluster& cluster : fleet) {
      // The clusters that match the affinity are listed first, because their reasons matter most.
      all.insert(affinity.matches(cluster) ? all.begin() : all.end(),
                 cluster.name + " " + refusal(affinity, cluster).value_or(""));
    }
    return all.empty() ? "no cluster is attached" : kubeio::first_few(all);
  }

  [[nodiscard]] Schedule within(const Affinity& affinity) const {
    Candidates eligible;
    for (const Cluster& cluster : fleet) {
      if (affinity.matches(cluster) && !refusal(affinity, cluster)) {
        eligible.push_back(measure(cluster));
      }
    }
    if (eligible.empty()) {
      return failure(Verdict::no_cluster_fit, "no cluster fits: " + refusals(affinity));
    }
    const auto chosen = spread(demand, eligible);
    if (!chosen) {
      return failure(Verdict::scheduler_error, chosen.error().cause);
    }
    const auto targets = divide(demand, without_moves(eligible, *chosen));
    if (!targets) {
      return failure(Verdict::unschedulable, targets.error().cause);
    }
    return {.targets = *targets, .affinity = affinity.name};
  }

  /// The index of the affinity that a command such as `drain` has moved the binding to. A command
  /// cannot write the binding's status together with its spec. Until the status catches up, the
  /// affinity in use is therefore the one that matches all the clusters that the command has
  /// chosen.
  [[nodiscard]] std::optional<std::size_t> followed_affinity() const {
    const auto& all = demand.placement.affinities;
    if (all.size() < 2 || !guards.needs_destination || demand.barred.empty() ||
        demand.current.empty() || demand.fresh || demand.placement_changed) {
      return std::nullopt;
    }
    std::optional<std::size_t> found;
    for (std::size_t i = 0; i < all.size(); ++i) {
      const auto is_covered = [&](const Target& target) {
        const Cluster* cluster = find_cluster(fleet, target.name);
        return cluster != nullptr && all[i].matches(*cluster);
      };
      if (std::all_of(demand.current.begin(), demand.current.end(), is_covered) &&
          (!found || all[i].name == demand.affinity)) {
        found = i;
      }
    }
    return found;
  }

  /// Tries the affinities in order, starting with the one in use. Earlier affinities are tried
  /// last, and only in an eviction or for a workload that has no cluster.
  [[nodiscard]] Schedule run() const {
    const auto& affinities = demand.placement.affinities;
    std::size_t first = 0;
    for (std::size_t i = 0; i < affinities.size() && !demand.fresh; ++i) {
      first = affinities[i].name == demand.affinity ? i : first;
    }
    first = followed_affinity().value_or(first);
    const bool wraps = guards.needs_destination && (demand.evicting || demand.current.empty());
    Schedule result = within(affinities[first]);
    for (std::size_t i = first + 1; i < affinities.size() + (wraps ? first : 0); ++i) {
      if (result.succeeded()) {
        break;
      }
      if (Schedule next = within(affinities[i % affinities.size()]); next.succeeded()) {
        result = std::move(next);
      }
    }
    return result;
  }
};

std::vector<std::string> dropped(const std::vector<Target>& before, const Schedule& after) {
  std::vector<std::string> names;
  for (const Target& target : before) {
    if (find_target(after.targets, target.name) == nullptr) {
      names.push_back(target.name);
    }
  }
  return names;
}

}  // namespace

Schedule schedule(const Demand& demand, const Fleet& fleet, const Guards& guards) {
  const Round round{demand, fleet, guards};
  const std::vector<Target> standing = round.standing();
  // A divided workload whose replicas are all assigned stays as it is. That needs at least one
  // target, or a workload with zero replicas and no cluster would count as scheduled.
  if (demand.is_divided() && !demand.placement_changed && !demand.fresh && !standing.empty() &&
      standing.size() == demand.current.size() && total_replicas(standing) == demand.replicas) {
    return {.targets = standing, .affinity = demand.affinity};
  }
  Schedule result = round.run();
  const std::vector<std::string> losers = dropped(standing, result);
  if (losers.empty() || demand.evicting || !guards.health_moves_nothing) {
    return result;
  }
  // Outside an eviction, a cluster may lose the workload only if it would also lose it with every
  // cluster healthy.
  const Schedule imagined = Round{demand, fleet, guards, Assume::health}.run();
  for (const std::string& name : losers) {
    if (find_target(imagined.targets, name) != nullptr) {
      return round.failure(
          Verdict::unschedulable,
          fmt::format(
              "the workload is kept on {}: it would move only because a cluster is not healthy",
              name));
    }
  }
  return result;
}

std::optional<std::string> refusal(const Demand& demand, const Affinity& affinity,
                                   const Cluster& cluster, const Guards& guards) {
  return Round{demand, {}, guards}.refusal(affinity, cluster);
}

const Cluster* find_cluster(const Fleet& fleet, const std::string& name) {
  const auto found = std::find_if(fleet.begin(), fleet.end(),
                                  [&](const Cluster& cluster) { return cluster.name == name; });
  return found == fleet.end() ? nullptr : &*found;
}

std::int64_t total_replicas(const std::vector<Target>& targets) {
  std::int64_t total = 0;
  for (const Target& target : targets) {
    total += target.replicas;
  }
  return total;
}

}  // namespace core
