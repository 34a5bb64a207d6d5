#pragma once

#include <optional>

#include "core/api/aliases.hpp"

namespace core {

enum class PurgeMode { gracefully, directly, never };

/// What keeps each guarantee where Karmada's own rules would not. Users cannot turn one off; the
/// simulation does, to show that it notices.
struct Guards {
  bool health_moves_nothing = true;  ///< With failover off, no health signal takes a workload.
  bool unknown_is_not_absent = true;
  bool needs_destination = true;
  bool make_before_break = true;
  bool judges_return_afresh = true;
  bool removes_on_return = true;
  bool pauses_when_most_are_dead = true;
  bool touches_only_ours = true;
  bool records_deletions = true;
  bool keeps_data = true;  ///< This and `make_before_break` are questions of core/removal,
  bool keeps_applications_whole = true;  ///< and so is this.
  bool leaves_finished_jobs = true;
};

/// How the controllers behave. The defaults are those of Karmada's flags of the same names.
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

  bool failover = false;  ///< The feature gate.
  bool taint_manager = true;
  bool no_execute_taint_eviction = false;
  PurgeMode no_execute_purge_mode = PurgeMode::gracefully;
  Duration graceful_eviction_timeout = 10min;
  /// After this long unready, a cluster is given the NoExecute taint.
  std::optional<Duration> failover_eviction_timeout;

  Guards guards;
};

}  // namespace core
