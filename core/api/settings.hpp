#pragma once

#include <optional>

#include "core/api/aliases.hpp"

// The controllers' configuration, which corresponds to the flags of karmada-controller-manager and
// karmada-agent.
namespace core {

enum class PurgeMode { gracefully, directly, never };

/// Switches for the safety rules behind the guarantees in docs/outages.md. Users cannot turn a
/// guard off. Tests turn each one off to prove that the simulation detects its absence, and
/// `simulate` turns off those that Karmada lacks to predict what Karmada would do.
struct Guards {
  /// With failover off, a cluster's health never moves a workload away from that cluster.
  bool respects_failover_gate = true;
  /// An empty or partial discovery does not remove APIs from a Cluster's status.
  bool unknown_is_not_absent = true;
  /// A workload is evicted only if another cluster can take it.
  bool needs_destination = true;
  /// The old member object is deleted only after its replacement is healthy.
  bool make_before_break = true;
  /// An eviction does not delete a Work while its cluster is not ready. When the cluster is ready
  /// again, the eviction is assessed again and may be cancelled.
  bool reassesses_on_recovery = true;
  /// A terminating Work keeps its finalizer while its cluster is not ready, so that the member
  /// object is deleted when the cluster is ready again.
  bool deletes_on_recovery = true;
  /// Evictions pause while most clusters are not ready.
  bool pauses_when_most_are_unready = true;
  /// A Work does not overwrite an object on the member that it does not manage, unless the conflict
  /// resolution is Overwrite.
  bool changes_only_managed_objects = true;
  /// Every deletion is explained by an Event.
  bool emits_deletion_events = true;
  /// A member object whose deletion would delete a volume is kept, unless the user has opted in.
  /// core/removal enforces this guard, the next one and `make_before_break`.
  bool keeps_data = true;
  /// A member object is kept while another propagated object that stays on the member needs it.
  bool keeps_applications_whole = true;
  /// A finished Job is not started again in another cluster.
  bool leaves_finished_jobs = true;
};

/// The defaults are those of Karmada's flags with the same names.
struct Settings {
  Duration status_update_frequency = 10s;
  Duration failure_threshold = 30s;
  Duration success_threshold = 30s;
  Duration monitor_period = 5s;
  Duration monitor_grace_period = 40s;
  Duration startup_grace_period = 60s;
  Duration cluster_lease_duration = 40s;
  double cluster_lease_renew_fraction = 0.25;
  bool resource_summaries = true;  ///< Whether members' nodes and pods are watched.

  bool failover = false;  ///< The Failover feature gate.
  bool taint_manager = true;
  bool no_execute_taint_eviction = false;
  PurgeMode no_execute_purge_mode = PurgeMode::gracefully;
  Duration graceful_eviction_timeout = 10min;
  /// A cluster that has not been ready for this long gets a NoExecute taint.
  std::optional<Duration> failover_eviction_timeout;

  Guards guards;

  /// Whether the Failover feature gate is on, or is not respected.
  [[nodiscard]] bool fails_over() const { return failover || !guards.respects_failover_gate; }
};

}  // namespace core
