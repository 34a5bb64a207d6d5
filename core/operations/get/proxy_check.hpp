#pragma once

#include <optional>
#include <string>

#include "core/operations/get/cluster_access.hpp"

// The check that `kubeconfig` makes before it prints a kubeconfig for the cluster proxy.
namespace core {

/// Sends one request to the member through the proxy, as the caller, and returns why that failed,
/// if it did. Fails itself if there is no proxy or no such Cluster. Runs the loop.
[[nodiscard]] Result<std::optional<Error>> check_cluster_proxy(ClusterAccess& access,
                                                               const std::string& member,
                                                               Duration timeout);

}  // namespace core
