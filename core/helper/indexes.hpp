#pragma once

#include "core/engine/cache/view.hpp"

// The cache indexes that several controllers and commands share.
namespace core {

/// Indexes a binding by each cluster in its `spec.clusters`, `spec.requiredBy` and
/// `spec.gracefulEvictionTasks`.
extern const Index k_bindings_by_cluster;

/// Indexes a Work in an execution namespace by the permanent ID of its binding.
extern const Index k_works_by_binding;

}  // namespace core
