#pragma once

#include <optional>

#include "core/controllers/placement/failover.hpp"

// Puts a cluster back into a binding's targets, to cancel an eviction or to keep a copy whose Work
// is already terminating. Karmada has no counterpart, since it never cancels an eviction.
namespace core {

/// The targets as they were before the eviction, as far as later changes allow. Returns `nullopt`
/// if the policy no longer wants the workload on the evicted cluster, or if a cluster where a Job
/// has finished would be dropped. Pass the result to `keep_replacements`.
[[nodiscard]] std::optional<BindingTargets> restored_targets(const BindingState& state,
                                                             const Eviction& eviction);

/// The current targets with `cluster` added back. `replicas` is how many the cluster had, or 0 if
/// that is not known. Returns `nullopt` if the policy does not want the workload there, or if
/// another cluster would have to be dropped.
[[nodiscard]] std::optional<BindingTargets> with_cluster_restored(const BindingState& state,
                                                                  const std::string& cluster,
                                                                  std::int64_t replicas);

}  // namespace core
