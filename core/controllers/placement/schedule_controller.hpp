#pragma once

#include "core/api/binding.hpp"
#include "core/api/settings.hpp"
#include "core/engine/cache/view.hpp"
#include "core/engine/plan/plan.hpp"

// The controller that decides each binding's clusters. It does the work of karmada-scheduler, and
// runs failover (failover.hpp) and the dependencies distributor (dependencies.hpp).
namespace core {

/// Schedules the binding, fails it over, and propagates its dependencies. One reconcile does all
/// three, so that an eviction task and the replacement clusters are stored in a single write.
[[nodiscard]] Plan reconcile_binding(View& view, const ObjectRef& ref, const Settings& settings);

/// Stores a new `status.schedulerObservingAffinityName` in an annotation, so that it is written
/// together with the binding's spec. The controller then moves the value to the status.
void set_pending_affinity(Json& binding, const std::string& affinity);
/// Whether the binding has such an annotation, whose values the controller has yet to move to the
/// status.
[[nodiscard]] bool has_pending_status(const Binding& binding);

}  // namespace core
