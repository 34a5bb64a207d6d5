#pragma once

#include "tests/faults/api_server.hpp"

// RBAC authorization for `ApiServer`.
namespace faults {

/// Whether the roles and bindings in the store give the user that access.
[[nodiscard]] bool is_allowed(const core::MemoryStore& store, const User& user,
                              const kubeio::Access& access);

/// The one built-in ClusterRole that Karmada's bindings name.
[[nodiscard]] Json node_bootstrapper_role();

}  // namespace faults
