#pragma once

#include <functional>
#include <memory>

#include "core/election/leader_election.hpp"
#include "core/engine/driver/driver.hpp"

// Runs the controllers until they have nothing left to do, for `reconcile` without --watch, and
// for `rescue --all`.
namespace core {

struct RunOnceOptions {
  Duration limit;  ///< The timeout.
  /// Stop as soon as there is nothing to write, and report the remaining waits as notes. This is
  /// for a dry run against an in-memory API server, where no wait would ever end.
  bool dry_run = false;
};

/// Starts controllers on a driver that is connected to the control plane, and returns their
/// election.
using StartControllers = std::function<std::shared_ptr<LeaderElector>(Driver&)>;

/// Runs the controllers of `start` until they have nothing to write and nothing to wait
/// for, and then releases the Leases. Fails if another process holds one of the Leases. On a
/// timeout, the errors are the waits that remain.
[[nodiscard]] Outcome run_controllers_once(kubeio::Loop& loop, const kubeio::Connector& connector,
                                           const Connection& control_plane, Progress& progress,
                                           const StartControllers& start,
                                           const RunOnceOptions& options);

}  // namespace core
