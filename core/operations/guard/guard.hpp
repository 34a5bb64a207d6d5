#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "core/controllers/placement/failover.hpp"
#include "core/election/leader_election.hpp"
#include "core/engine/driver/driver.hpp"
#include "core/operations/guard/mode.hpp"

// `guard` runs beside Karmada's own controller-manager and scheduler. It holds back the deletions
// of a failover that the removal rule would not allow, ends each hold when the rule does, and puts
// a member that returns back in its bindings. Karmada has no counterpart. docs/guard.md describes
// the behaviour.
namespace core {

struct GuardOptions {
  GuardMode mode = GuardMode::watch;
  bool only_reports = false;                ///< Each write becomes a note, and is not sent.
  Settings settings = k_evicting_settings;  ///< What the guard assumes about Karmada's flags.
  /// Whether the admission webhook holds evictions now. If it is not set, there is no webhook.
  std::function<bool()> is_webhook_in_use;
};

/// The controllers for ResourceBindings and ClusterResourceBindings.
[[nodiscard]] std::vector<Controller> guard_controllers(const GuardOptions& options);

/// Starts the guard's controllers on a driver that is connected to the control plane. They write
/// only while this process holds the guard's Lease, and musterctl's own controllers do not lead.
std::shared_ptr<LeaderElector> start_guard(Driver& driver, kubeio::Loop& loop,
                                           const ElectionOptions& election_options,
                                           const GuardOptions& options);

}  // namespace core
