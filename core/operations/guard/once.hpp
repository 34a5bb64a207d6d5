#pragma once

#include "core/controllers/manager/run_once.hpp"
#include "core/operations/guard/holds.hpp"
#include "core/operations/guard/mode.hpp"

// Runs the guard's controllers until they have nothing left to do, for `rescue --all` and
// `guard --release`. Neither takes the guard's Lease.
namespace core {

struct GuardPass {
  Outcome outcome;
  bool is_musterctl_leading = false;  ///< Nothing was done, since there is nothing to guard.
  std::vector<GuardHold> holds;       ///< The holds that are left.
};

/// `GuardMode::release` is refused while a guard holds the Lease, and deletes that Lease once no
/// hold is left to decide.
[[nodiscard]] GuardPass run_guard_once(kubeio::Loop& loop, const kubeio::Connector& connector,
                                       const Connection& control_plane, Progress& progress,
                                       GuardMode mode, const RunOnceOptions& options);

}  // namespace core
