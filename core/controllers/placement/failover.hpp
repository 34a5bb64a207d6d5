#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "core/controllers/placement/binding_targets.hpp"
#include "core/controllers/placement/job_moves.hpp"
#include "core/engine/plan/events.hpp"
#include "core/scheduler/scheduler.hpp"

// Failover: when a workload is evicted from a cluster, and when its old copy is deleted. The
// counterparts are Karmada's taint manager, application failover controller and graceful eviction
// controller.
//
// The "old copy" is the member object on the evicted cluster. A "replacement" is a cluster that
// takes over the workload or its replicas. The functions are defined in taint_eviction.cpp,
// graceful_eviction.cpp and eviction_rollback.cpp.
namespace core {

/// What failover needs to know about one of the binding's Works.
struct WorkSummary {
  std::string cluster;
  Time created;
  bool terminating = false;
  std::int64_t replicas = 0;  ///< The manifest's `spec.replicas`, or 0 if it has none.
};

/// Everything that scheduling and failover need to know about one binding.
struct BindingState {
  const Settings& settings;
  const Fleet& fleet;
  Binding binding;
  BindingTargets binding_targets;
  ScheduleRequest schedule_request;
  Time now;  ///< By the control plane's clock.
  /// musterctl schedules the binding: a policy has claimed it, and scheduling is not suspended.
  bool is_scheduled_here = true;
  /// The template is a PersistentVolumeClaim, PersistentVolume, Namespace or CRD that has not opted
  /// in to deletion, so failover must not delete its old copy.
  bool is_data = false;
  JobState job;
  /// All of the binding's Works while it has an eviction or a terminating Work. Otherwise empty.
  std::vector<WorkSummary> works;
  /// Clusters on which a dependency, such as a volume, must stay but has no eviction task yet.
  std::vector<std::string> unprotected_dependency_clusters;
  /// Clusters that Karmada's own controllers would take out of the targets again at once, so that
  /// no eviction from them can be cancelled. It is empty under musterctl's controllers.
  std::vector<std::string> barred_clusters;

  [[nodiscard]] Schedule schedule(const ScheduleRequest& request) const {
    return core::schedule(request, fleet, settings.guards);
  }
  [[nodiscard]] bool are_targets_healthy() const {
    return std::all_of(binding.clusters.begin(), binding.clusters.end(), [&](const auto& target) {
      return binding.health_in(target.name) == Health::healthy;
    });
  }
};

/// Why a copy stays on a cluster that it should leave. This is reported in the binding's
/// `EvictionHeld` condition and in an Event.
struct EvictionHold {
  std::string reason;
  std::string message;
};

/// The values of `EvictionHold::reason` that `doctor` acts on.
namespace hold_reasons {
inline constexpr const char* k_no_destination = "NoDestination";
inline constexpr const char* k_too_many_unready = "TooManyUnready";
inline constexpr const char* k_cluster_unready = "ClusterUnready";
inline constexpr const char* k_stuck = "Stuck";
inline constexpr const char* k_still_needed = "StillNeeded";
inline constexpr const char* k_unchecked = "Unchecked";
}  // namespace hold_reasons

/// The outcome of one step of failover for a binding.
struct FailoverDecision {
  std::optional<BindingTargets> next;  ///< Not set if the binding stays as it is.
  std::vector<Event> events;           ///< The reasons for the change.
  std::vector<EvictionHold> holds;
  std::optional<Time> requeue_at;
  std::optional<Unknown> pending_read;  ///< A read that the decision is waiting for.

  void requeue_by(std::optional<Time> time) {
    if (time) {
      requeue_at = std::min(requeue_at.value_or(*time), *time);
    }
  }
  /// Adds the decision of a later step. Throws if this one already changes the binding.
  void merge(FailoverDecision later);
};

/// A command cannot read the controller-manager's flags, so it assumes that NoExecute taints evict.
inline const Settings k_evicting_settings{.failover = true, .no_execute_taint_eviction = true};

/// Whether the three main failover guards are all off, as when Karmada's behaviour is simulated.
/// Karmada's rules then also apply where no single guard decides: a task ends when Karmada would
/// end it, and volumes and dependencies are not protected.
[[nodiscard]] inline bool follows_karmada(const Guards& guards) {
  return !guards.needs_destination && !guards.make_before_break && !guards.reassesses_on_recovery;
}

/// Starts evictions from the clusters where a NoExecute taint, or an unhealthy copy, has lasted
/// longer than the policy tolerates.
[[nodiscard]] FailoverDecision start_evictions(const BindingState& state);
/// Adopts, completes, cancels or holds one eviction that is in progress.
[[nodiscard]] FailoverDecision assess_eviction(View& view, const BindingState& state,
                                               const Eviction& eviction);
/// Runs `assess_eviction` on the binding's evictions, until one changes the binding.
[[nodiscard]] FailoverDecision assess_evictions(View& view, const BindingState& state);
/// Makes a cluster that is not Ready a target again if its Work is terminating and no other cluster
/// has replaced it. The binding controller then recreates the Work.
[[nodiscard]] FailoverDecision restore_terminating_works(const BindingState& state);

/// The time at which the placement stops tolerating the cluster's NoExecute taints. Returns
/// `nullopt` if it never does, or if eviction by taint is turned off.
[[nodiscard]] std::optional<Time> eviction_time(const Cluster& cluster, const Placement& placement,
                                                const Settings& settings);

/// Whether evictions are paused. They pause while so many clusters are not Ready that the fault may
/// lie with the control plane.
struct EvictionPause {
  bool is_on = false;
  std::optional<Time> requeue_at;  ///< When the pause may end even if no Cluster changes.
};

[[nodiscard]] EvictionPause eviction_pause(const Fleet& fleet, const Guards& guards, Time now);

/// The clusters in `after` that have taken over the workload or its replicas. Empty if they do not
/// make up for all that was evicted.
[[nodiscard]] std::vector<std::string> replacements(const ScheduleRequest& schedule_request,
                                                    const std::vector<TargetCluster>& before,
                                                    const std::vector<TargetCluster>& after);
[[nodiscard]] bool are_ready(const Fleet& fleet, const std::vector<std::string>& clusters);
/// Whether each of the targets is in the fleet, and matches the affinity.
[[nodiscard]] bool matches_all(const ClusterAffinity& affinity, const Fleet& fleet,
                               const std::vector<TargetCluster>& targets);

}  // namespace core
