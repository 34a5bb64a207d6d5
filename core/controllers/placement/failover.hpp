#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/controllers/placement/binding_targets.hpp"
#include "core/controllers/placement/job_moves.hpp"
#include "core/engine/plan/events.hpp"
#include "core/scheduler/scheduler.hpp"

// When a workload leaves a cluster that has failed it, and when its old copy goes.
namespace core {

/// A Work of the binding.
struct Copy {
  std::string cluster;
  Time created;
  bool terminating = false;
  std::int64_t replicas = 0;  ///< Its manifest's `spec.replicas`, if it has that.
};

/// All that is known about one binding.
struct Situation {
  const Settings& settings;
  const Fleet& fleet;
  Binding binding;
  Layout layout;
  Demand demand;
  Time now;                       ///< By the control plane's clock.
  bool is_scheduled_here = true;  ///< It has a claim, and its scheduling is not suspended.
  /// A claim, a volume, a Namespace or a CRD, whose old copy no failover may delete.
  bool is_data = false;
  JobState job;
  /// Every Work while there is an eviction or one is terminating, and otherwise none.
  std::vector<Copy> copies;
  /// Clusters where a volume that it depends on has yet to be told to stay.
  std::vector<std::string> exposed_volumes;
};

/// Why something stays on a cluster that it should leave.
struct Hold {
  std::string reason;
  std::string message;
};

struct Ruling {
  std::optional<Layout> next;  ///< Nothing if the binding stays as it is.
  std::vector<Event> events;   ///< The reasons for the change.
  std::vector<Hold> holds;
  std::optional<Time> revisit;
  std::optional<Unknown> unanswered;  ///< A read that the ruling waits for.

  void revisit_at(Time time) { revisit = std::min(revisit.value_or(time), time); }
};

/// Whether every guard of failover is off. The rules are then Karmada's, also where no one guard
/// makes the difference: when a task ends, and that volumes and dependencies get no care.
[[nodiscard]] inline bool follows_karmada(const Guards& guards) {
  return !guards.needs_destination && !guards.make_before_break && !guards.judges_return_afresh;
}

/// Evicts from the clusters whose taints, or whose copy's health, have outlasted their toleration.
[[nodiscard]] Ruling start_evictions(const Situation& situation);
/// Adopts, completes, cancels or holds each eviction that is under way.
[[nodiscard]] Ruling judge_evictions(View& view, const Situation& situation);
/// Puts an unready cluster back where its Work is terminating and nothing has replaced it.
[[nodiscard]] Ruling rescue_copies(const Situation& situation);

/// When the cluster's NoExecute taints stop being tolerated, if they ever do.
[[nodiscard]] std::optional<Time> eviction_time(const Cluster& cluster, const Placement& placement,
                                                const Settings& settings);

/// Evictions pause while so many clusters are unready that the fault may be the control plane's.
struct Pause {
  bool is_on = false;
  std::optional<Time> revisit;  ///< When it may end with no change to any cluster.
};

[[nodiscard]] Pause eviction_pause(const Fleet& fleet, const Guards& guards, Time now);

/// The clusters that have taken over, or none if they do not make up for what was evicted.
[[nodiscard]] std::vector<std::string> replacements(const Demand& demand,
                                                    const std::vector<Target>& before,
                                                    const std::vector<Target>& after);
[[nodiscard]] bool are_ready(const Fleet& fleet, const std::vector<std::string>& clusters);

}  // namespace core
