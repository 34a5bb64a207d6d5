#pragma once

#include <optional>

#include "core/membership/cluster_registration.hpp"

// Cleaning up after a `join` or `register` that fails early.
namespace core {

/// The `Phase::undo` of an attach's early phases. It deletes the objects that this run created,
/// removes the attachment from those that this run only annotated, and touches nothing else. It
/// does nothing once the Cluster or the agent's Deployment exists, since workloads may have been
/// propagated by then.
[[nodiscard]] decltype(Phase::undo) roll_back(const Endpoint& member,
                                              const MemberIdentity& identity,
                                              const std::optional<ObjectRef>& agent = std::nullopt);

}  // namespace core
