#pragma once

#include "kubeio/meta/connection.hpp"
#include "sandbox/folder.hpp"

namespace sandbox {

/// Writes the keys and certificates of etcd and of each cluster, and each cluster's kubeconfig,
/// where they are missing. Every one has an authority of its own.
[[nodiscard]] Result<> ensure_credentials(const Folder& folder, const Record& record);

/// The way into a cluster as its administrator, or into etcd, by the name "etcd".
[[nodiscard]] Result<kubeio::Connection> admin_connection(const Folder& folder,
                                                          const std::string& name, int port);

}  // namespace sandbox
