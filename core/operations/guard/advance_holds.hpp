#pragma once

#include <string>

#include "core/controllers/placement/binding_targets.hpp"
#include "core/engine/cache/view.hpp"
#include "core/operations/guard/mode.hpp"

// Karmada can delete a Work within milliseconds of taking its cluster out of a binding, which may
// be sooner than any watcher can react. So `guard` holds a copy in advance as soon as there is a
// sign that Karmada will take the cluster out (see `Binding::advance_holds`).
namespace core {

/// How long Karmada's controllers get to react to an eviction, or to a cluster that is Ready again.
inline constexpr Duration k_karmada_reaction = 5s;

/// Why Karmada may take a cluster out of a binding's targets, although nobody has edited the
/// policy.
enum class Risk {
  none,
  unhealthy,    ///< The policy has application failover, and the copy is not healthy.
  later_taint,  ///< The policy tolerates a NoExecute taint for a limited time.
  taint,        ///< The policy does not tolerate a NoExecute taint, or no longer does.
  /// The cluster does not list the template's API. Older schedulers drop such a target.
  missing_api,
};

/// The risk is `none` for a Cluster that is unknown, gone or being deleted.
[[nodiscard]] Risk risk_on(View& view, const Binding& binding, const std::string& cluster);

/// Whether Karmada would take the cluster out again at once if it were put back.
[[nodiscard]] inline bool is_acute(Risk risk) {
  return risk == Risk::taint || risk == Risk::missing_api;
}

/// karmada-scheduler patches `spec.clusters` with no precondition. A result that it computed before
/// a cluster was put back can therefore take that cluster out again, and the copy stays held until
/// the scheduler has observed the current spec. The plan has a `requeue_at` until then.
[[nodiscard]] Plan await_scheduler(View& view, const Binding& binding, GuardMode mode);

/// Sets `next.advance_holds` to what the rest of `next` calls for. `next` is about to be written to
/// the binding. The plan only says what the removal of a hold is waiting for.
[[nodiscard]] Plan update_advance_holds(View& view, const Binding& binding, GuardMode mode,
                                        BindingTargets& next);

/// A plan that reconciles again at `time`. Except under `GuardMode::watch` it also has a wait,
/// which keeps the command running until then.
[[nodiscard]] Plan pause_until(Time time, const Binding& binding, GuardMode mode,
                               std::string cause);

}  // namespace core
