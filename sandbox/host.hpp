#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "sandbox/aliases.hpp"

// Finds what a sandbox needs on the local machine: the Kubernetes binaries and free ports.
namespace sandbox {

/// Returns the paths of etcd, kube-apiserver, kube-controller-manager and kube-scheduler, by name.
/// A path in `known` is used as long as it exists. Other binaries are looked up in
/// `KUBEBUILDER_ASSETS`, then in `PATH`, then beside the known kube-apiserver. The error names
/// every missing binary. kube-scheduler is optional for a sandbox that has already run without it.
[[nodiscard]] Result<StringMap> find_programs(const StringMap& known, const StringMap& environment);

/// Whether a server could listen on this port of 127.0.0.1 now.
[[nodiscard]] bool is_port_free(int port);

/// Returns distinct free ports below the kernel's ephemeral range. In that range, an outgoing
/// connection could take the port of a server while the server is stopped.
[[nodiscard]] Result<std::vector<int>> pick_ports(std::size_t count);

}  // namespace sandbox
