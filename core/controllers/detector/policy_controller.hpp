#pragma once

#include "core/engine/cache/view.hpp"
#include "core/engine/plan/plan.hpp"

// The controller for PropagationPolicies and ClusterPropagationPolicies. It is the policy half of
// Karmada's detector (pkg/detector).
namespace core {

/// Validates and defaults the policy, and starts a template controller for each kind that the
/// policy selects. Removes the finalizer of a terminating policy once no template carries its
/// claim.
[[nodiscard]] Plan reconcile_policy(View& view, const ObjectRef& ref);

}  // namespace core
