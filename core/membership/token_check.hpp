#pragma once

#include "core/membership/cluster_registration.hpp"

// Tests a push member's new token before its Cluster is created.
namespace core {

/// Uses a push member's token in the way that the control plane will, and sets
/// `trusts_system_roots` if only the system's root CAs verify the endpoint. The plan is settled
/// once the member has accepted the token. It is also settled if the endpoint is meant only for the
/// control plane and cannot be tested from this machine.
[[nodiscard]] Plan check_member_token(View& view, ClusterRegisterOptions& options,
                                      Duration timeout);

}  // namespace core
