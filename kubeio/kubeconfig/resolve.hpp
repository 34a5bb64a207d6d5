#pragma once

#include "kubeio/base/error.hpp"
#include "kubeio/kubeconfig/file.hpp"
#include "kubeio/meta/connection.hpp"

// Turns the cluster and user entries of a kubeconfig into a `Connection`.
namespace kubeio::kubeconfig {

/// Resolves a relative path against the kubeconfig's directory, without following symbolic links.
[[nodiscard]] std::string absolute_path(const Origin& origin, const std::string& path);

/// Checks a cluster and a user by kubectl's rules, and reads the files that they name. The result
/// has only the credentials that kubectl would use.
[[nodiscard]] Result<Connection> resolve(const Cluster& cluster, const User& user);

/// Fails if the cluster or the user refers to a local file or to an exec plugin.
[[nodiscard]] Result<> check_self_contained(const Cluster& cluster, const User& user);

}  // namespace kubeio::kubeconfig
