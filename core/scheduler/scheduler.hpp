#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/api/binding.hpp"
#include "core/api/cluster.hpp"
#include "core/api/policy.hpp"

// Where a workload goes, as a pure function. Without an unready cluster in the fleet, and for a
// workload that is not yet placed, the answers are those of Karmada's scheduler.
namespace core {

using Fleet = std::vector<Cluster>;

/// What is to be placed, and where it is now.
struct Demand {
  TemplateRef resource;
  Placement placement;
  std::int64_t replicas = 0;
  std::optional<Object> requirements;  ///< What one replica needs.
  std::vector<Target> current;
  std::string affinity;             ///< The name of the ordered affinity in use.
  std::vector<std::string> barred;  ///< Clusters that it is being evicted from.
  bool placement_changed = false;
  bool fresh = false;     ///< A rebalance: decide as if for the first time.
  bool evicting = false;  ///< It may leave clusters because of their health.

  /// Whether it has replicas to count. Anything else goes whole to every chosen cluster.
  [[nodiscard]] bool is_workload() const { return replicas > 0 || requirements.has_value(); }
  [[nodiscard]] bool is_divided() const {
    return is_workload() && placement.division != Division::duplicated;
  }
};

/// The reasons of a binding's `Scheduled` condition.
enum class Verdict { success, no_cluster_fit, unschedulable, scheduler_error };

struct Schedule {
  Verdict verdict = Verdict::success;
  /// By name. Where it has failed: nothing if no cluster fits, and otherwise what it had.
  std::vector<Target> targets;
  std::string affinity;
  std::string message;  ///< Why it failed.

  [[nodiscard]] bool succeeded() const { return verdict == Verdict::success; }
};

[[nodiscard]] Schedule schedule(const Demand& demand, const Fleet& fleet, const Guards& guards);

/// The first filter that turns the cluster down, worded to follow its name: "is being deleted".
[[nodiscard]] std::optional<std::string> refusal(const Demand& demand, const Affinity& affinity,
                                                 const Cluster& cluster, const Guards& guards);

[[nodiscard]] const Cluster* find_cluster(const Fleet& fleet, const std::string& name);
[[nodiscard]] std::int64_t total_replicas(const std::vector<Target>& targets);

}  // namespace core
