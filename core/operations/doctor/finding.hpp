#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/api/binding.hpp"
#include "core/api/cluster.hpp"
#include "core/engine/plan/plan.hpp"
#include "core/helper/hints.hpp"

// What `doctor` reports: the types of finding, and a finding with its evidence and its remedy.
namespace core {

enum class Severity { info, warning, critical };

[[nodiscard]] const char* severity_name(Severity severity);

/// A type of finding. Scripts rely on the IDs, which docs/doctor.md lists.
struct Check {
  const char* id = "";
  Severity severity = Severity::info;
  /// A normal change in progress can look like this problem, so `doctor` reports the problem only
  /// if a second run of the checks sees it too.
  bool may_be_transient = false;
};

namespace checks {

using enum Severity;

inline constexpr Check k_deletion_pending{"wanted-deletion-pending", critical};
inline constexpr Check k_no_destination{"eviction-no-destination", critical, true};
inline constexpr Check k_recovered_member{"eviction-on-recovered-member", critical, true};
inline constexpr Check k_eviction_held{"eviction-held", warning, true};
inline constexpr Check k_eviction_blocked{"eviction-blocked", warning, true};
inline constexpr Check k_hold_without_guard{"hold-without-guard", warning, true};
inline constexpr Check k_evicting{"eviction-in-progress", info};
inline constexpr Check k_split_application{"application-split", warning, true};
inline constexpr Check k_unscheduled{"unscheduled-but-fits", warning, true};
inline constexpr Check k_unschedulable{"unschedulable", info};
inline constexpr Check k_template_not_bound{"template-not-bound", warning, true};
inline constexpr Check k_work_not_synced{"work-not-synced", warning, true};
inline constexpr Check k_unserved_version{"version-not-served", warning, true};
inline constexpr Check k_removed_script{"script-removed", warning, true};

inline constexpr Check k_orphan_binding{"orphan-binding", warning, true};
inline constexpr Check k_orphan_work{"orphan-work", warning, true};
inline constexpr Check k_orphan_object{"orphan-object", warning, true};
inline constexpr Check k_not_applied{"work-not-applied", info};
inline constexpr Check k_field_contested{"field-contested", warning};
inline constexpr Check k_removal_stuck{"removal-stuck", warning, true};
inline constexpr Check k_removing{"removal-in-progress", info};

inline constexpr Check k_not_ready{"cluster-not-ready", warning, true};
inline constexpr Check k_partial_apis{"partial-api-list", warning, true};
inline constexpr Check k_duplicate_id{"duplicate-cluster-id", critical};
inline constexpr Check k_execution_namespace_missing{"execution-namespace-missing", warning, true};
inline constexpr Check k_dead_agent{"agent-dead", critical, true};
inline constexpr Check k_stopped_agent{"agent-stopped", critical};
inline constexpr Check k_stuck_rollout{"agent-rollout-stuck", warning, true};
inline constexpr Check k_dead_controller{"controller-dead", critical, true};
inline constexpr Check k_no_election{"controller-without-lease", info};

inline constexpr Check k_missing_credentials{"credentials-missing", critical, true};
inline constexpr Check k_refused_credentials{"credentials-refused", critical, true};
inline constexpr Check k_expired_credentials{"credentials-expired", critical};
inline constexpr Check k_expiring_credentials{"credentials-expiring", warning};
inline constexpr Check k_untrusted_server{"server-untrusted", critical};
inline constexpr Check k_wrong_cluster_id{"wrong-cluster", critical};
inline constexpr Check k_bootstrap_token{"bootstrap-token", info};

inline constexpr Check k_unused_invitation{"invitation-unused", info};
inline constexpr Check k_stale_invitation{"invitation-stale", warning};
inline constexpr Check k_labels_missing{"invitation-labels-missing", warning, true};
inline constexpr Check k_renewal_reverted{"renewal-reverted", warning};

inline constexpr Check k_leftover_credentials{"leftover-credentials", warning, true};
inline constexpr Check k_leftover_namespace{"leftover-namespace", warning, true};
inline constexpr Check k_leftover_lease{"leftover-lease", info};
inline constexpr Check k_shared_member{"member-shared", info};

inline constexpr Check k_unknown{"unknown", warning};
inline constexpr Check k_not_inspected{"member-not-inspected", info};

}  // namespace checks

/// A remedy that `doctor --fix` applies by itself, and that deletes no workload. `reconcile` reads
/// the objects again before changing them. Findings may share a fix: fixes with the same title run
/// once.
struct Fix {
  std::string title;
  ReconcileFunc reconcile;
};

/// One problem with one object, or one piece of information about it.
struct Finding {
  Check check;
  std::string cluster;  ///< A member's name, or "control plane".
  std::string object;
  std::string evidence;
  Hint remedy;  ///< What the user should run or do, which is printed after "mend:".
  std::optional<Fix> fix;

  [[nodiscard]] bool is(const Check& other) const { return std::string_view(check.id) == other.id; }
  [[nodiscard]] bool is_problem() const { return check.severity != Severity::info; }
  /// Identifies the problem: every run of the checks gives the same problem the same key.
  [[nodiscard]] std::string key() const { return check.id + (" " + cluster + " " + object); }
};

using Findings = std::vector<Finding>;

/// Sorts the findings so that their remedies are safe to apply from first to last. Findings that
/// need `rescue` come first. The order is then by severity, worst first, and then by ID, cluster
/// and object. A remedy that would let a member carry out its pending deletions is changed to say
/// that `rescue` must run before it.
void order_findings(Findings& findings);

/// Returns a warning that `what` could not be checked. A failed read never counts as healthy.
[[nodiscard]] Finding unknown_finding(const std::string& cluster, const std::string& what,
                                      const Error& error, Hint remedy);

/// Formats a duration as "4m10s", rounded down to the second. A negative duration counts as zero.
[[nodiscard]] std::string time_span(Duration span);

}  // namespace core
