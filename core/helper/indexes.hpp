#pragma once

#include "core/engine/cache/view.hpp"

// The cache indexes that several controllers and commands share.
namespace core {

/// Indexes objects by the policy that has claimed them. The key is `describe` of the policy's
/// reference.
extern const Index k_by_claimant;

/// Indexes a binding by each cluster in its `spec.clusters`, `spec.requiredBy` and
/// `spec.gracefulEvictionTasks`.
extern const Index k_bindings_by_cluster;

/// Indexes a Work in an execution namespace by the permanent ID of its binding.
extern const Index k_works_by_binding;

}  // namespace core
