#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "sandbox/vocabulary.hpp"

// What a sandbox needs from the machine: Kubernetes' programs, and ports.
namespace sandbox {

/// The paths of etcd, kube-apiserver, kube-controller-manager and kube-scheduler, by name. One of
/// `known` is kept while it exists; others come from `KUBEBUILDER_ASSETS`, then `PATH`. The error
/// names all that are missing. A sandbox that has run without kube-scheduler may go on without.
[[nodiscard]] Result<StringMap> find_programs(const StringMap& known, const StringMap& environment);

/// Whether a server could listen on this port of 127.0.0.1 now.
[[nodiscard]] bool is_port_free(int port);

/// Distinct free ports, from below the range that the kernel gives to outgoing connections, which
/// could otherwise take the port of a stopped server.
[[nodiscard]] Result<std::vector<int>> pick_ports(std::size_t count);

}  // namespace sandbox
