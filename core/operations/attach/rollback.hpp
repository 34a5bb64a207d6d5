#pragma once

#include <optional>

#include "core/membership/cluster_registration.hpp"

namespace core {

/// The undo of an attach's early stages: gives up what this run has made or marked, and nothing
/// else. It does nothing once the Cluster, or the agent, exists, since workloads may have arrived.
[[nodiscard]] decltype(Stage::undo) roll_back(const Site& member, const Identity& identity,
                                              const std::optional<ObjectRef>& agent = std::nullopt);

}  // namespace core
