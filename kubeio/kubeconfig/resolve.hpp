#pragma once

#include "kubeio/base/error.hpp"
#include "kubeio/kubeconfig/file.hpp"
#include "kubeio/meta/connection.hpp"

namespace kubeio::kubeconfig {

/// Checks a cluster and a user by kubectl's rules, and reads the files that they name. The result
/// has only the credentials that kubectl would use.
[[nodiscard]] Result<Connection> resolve(const Cluster& cluster, const User& user);

/// Fails if either names a file or a program.
[[nodiscard]] Result<> check_self_contained(const Cluster& cluster, const User& user);

}  // namespace kubeio::kubeconfig
