#pragma once

#include <optional>

#include "core/controllers/placement/failover.hpp"

namespace core {

/// The layout as it was before an eviction, as far as what has changed since allows. Nothing if
/// the policy no longer wants the workload on that cluster. Give it to `keep_replacements` next.
[[nodiscard]] std::optional<Layout> restored(const Situation& situation, const Eviction& eviction);

/// The layout with the cluster back in it, which had that many replicas (0 if that is not known).
/// Nothing if the policy does not want it there, or another cluster would have to make way.
[[nodiscard]] std::optional<Layout> readmitted(const Situation& situation,
                                               const std::string& cluster, std::int64_t replicas);

}  // namespace core
