#pragma once

#include <string>

#include "sandbox/supervisor.hpp"

// The fake kubelet of a sandbox's member, which the hidden command `sandbox kubelet` runs.
namespace sandbox {

/// Acts as the member's kubelet, volume provisioner and load balancer until a signal arrives. Agent
/// Pods run as local processes. For all other Pods, only the status is reported.
[[nodiscard]] Result<> run_kubelet(const Runtime& runtime, const Folder& folder,
                                   const std::string& member);

}  // namespace sandbox
