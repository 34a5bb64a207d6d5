#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/api/names.hpp"
#include "core/engine/cache/view.hpp"
#include "core/engine/plan/plan.hpp"

// Leader election with Leases on the control plane. It is compatible with client-go's
// leaderelection package, so musterctl and Karmada's components can compete for the same Leases.
namespace core {

/// The defaults are those of Karmada's `--leader-elect-*` flags.
struct ElectionOptions {
  /// The holder identity, which must be unique to this process. If it is empty, leader election is
  /// off: the process acquires no Lease and always leads.
  std::string identity;
  std::string ns = k_system_namespace;
  Duration lease_duration = 15s;
  Duration renew_deadline = 10s;
  Duration retry_period = 2s;
  /// Whether to also look for Karmada's own controllers, which may have their Leases in any
  /// namespace or run without leader election.
  bool detects_karmada = false;
};

/// Acquires and renews a set of Leases. The process leads only while it holds all of them.
///
/// The Leases are acquired one at a time and in order, so that if two replicas start together, one
/// gets them all. A Lease of another holder is taken over if it was released, if it has not changed
/// for its lease duration, or if it has expired by the API server's clock and has not changed for
/// two retry periods. A holder whose clock is wrong therefore keeps its Lease for as long as it
/// renews the Lease.
class LeaderElector {
 public:
  LeaderElector(std::vector<std::string> leases, ElectionOptions options);

  /// The election's reconcile function. It updates the results of `is_leader_at` and
  /// `other_leader`.
  [[nodiscard]] Plan reconcile(View& view);
  /// Whether this process holds every Lease and has renewed each within the renew deadline.
  [[nodiscard]] bool is_leader_at(Time now) const { return now < m_leads_until; }
  /// Describes who keeps this process from leading: the holder of an unexpired Lease, or a
  /// karmada-controller-manager that runs without leader election.
  [[nodiscard]] const std::optional<Error>& other_leader() const { return m_other_leader; }

  /// Stops leading permanently. The returned phase releases the Leases, so that no other replica
  /// has to wait for them to expire.
  [[nodiscard]] Phase step_down();

 private:
  /// A Lease that this process must hold. It may not exist yet.
  struct LeaseLock {
    ObjectRef ref;
    Observed<Object> lease;
  };

  [[nodiscard]] bool is_ours(const Observed<Object>& lease) const;
  [[nodiscard]] Plan await_others(View& view, const std::vector<LeaseLock>& locks);
  [[nodiscard]] Plan await_leaseless_manager(View& view, const std::vector<LeaseLock>& locks);
  [[nodiscard]] Plan release(const std::vector<LeaseLock>& locks, const std::string& reason) const;
  [[nodiscard]] Step acquire_or_renew(const LeaseLock& lock, Time now) const;
  [[nodiscard]] std::vector<LeaseLock> read(View& view) const;

  std::vector<std::string> m_leases;
  ElectionOptions m_options;
  Time m_leads_until;
  std::optional<Error> m_other_leader;
  /// The time of the latest Cluster write by a karmada-controller-manager that is known not to be
  /// running without a Lease. It is saved in `k_last_manager_write_annotation`.
  std::optional<Time> m_explained_write;
  bool m_has_stepped_down = false;
};

}  // namespace core
