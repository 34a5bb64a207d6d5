#pragma once

#include "kubeio/meta/connection.hpp"
#include "sandbox/folder.hpp"

// The certificates, keys and kubeconfigs of a sandbox.
namespace sandbox {

/// Writes any missing keys and certificates of etcd and of each cluster, and any missing
/// kubeconfig. etcd and every cluster have separate CAs.
[[nodiscard]] Result<> ensure_credentials(const Folder& folder, const SandboxConfig& config);

/// Returns an administrator's connection to the cluster `name`, or to etcd if `name` is "etcd".
[[nodiscard]] Result<kubeio::Connection> admin_connection(const Folder& folder,
                                                          const std::string& name, int port);

}  // namespace sandbox
