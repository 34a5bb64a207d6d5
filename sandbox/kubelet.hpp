#pragma once

#include <string>

#include "sandbox/supervisor.hpp"

namespace sandbox {

/// Stands in for a member's kubelet, volume provisioner and load balancer until a signal comes. It
/// runs the Pods of agents, and only reports the status of other Pods.
[[nodiscard]] Result<> run_kubelet(const Runtime& runtime, const Folder& folder,
                                   const std::string& member);

}  // namespace sandbox
