#pragma once

#include "core/api/settings.hpp"
#include "core/engine/cache/view.hpp"
#include "core/engine/plan/plan.hpp"

// Creates, updates and deletes the Works of each ResourceBinding and ClusterResourceBinding. The
// counterpart is Karmada's binding controller (pkg/controllers/binding).
namespace core {

/// Ensures that the binding has a Work for each of its clusters, deletes its Works for other
/// clusters, and aggregates the Works' status.
[[nodiscard]] Plan reconcile_binding_works(View& view, const ObjectRef& ref, const Guards& guards);

/// Deletes an orphan Work, whose binding was deleted without deleting the Work. That happens when
/// someone removes the binding's finalizer by hand.
[[nodiscard]] Plan reconcile_orphan_work(View& view, const ObjectRef& ref, const Guards& guards);

}  // namespace core
