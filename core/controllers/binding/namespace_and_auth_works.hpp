#pragma once

#include "core/engine/cache/view.hpp"
#include "core/engine/plan/plan.hpp"

// The Works that belong to no binding, as created by Karmada's namespace sync controller and
// unified auth controller. Each Work has an owner reference to its Namespace or Cluster, so the
// garbage collector deletes it with that owner.
namespace core {

/// Whether the namespace is propagated to every cluster without a policy.
[[nodiscard]] bool is_auto_propagated(const Object& ns);
/// Ensures that every cluster has a Work for the namespace, if `is_auto_propagated` says so.
[[nodiscard]] Plan reconcile_namespace_works(View& view, const ObjectRef& ns);

/// Ensures the Works for a ClusterRole and a ClusterRoleBinding that let the member's impersonator
/// ServiceAccount impersonate every subject that may use `clusters/proxy` for this cluster.
[[nodiscard]] Plan reconcile_impersonator_works(View& view, const ObjectRef& cluster);

}  // namespace core
