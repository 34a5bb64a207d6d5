#pragma once

#include <vector>

#include "core/engine/plan/plan.hpp"

// The phases of `install-apis`, which turns a kube-apiserver that has no workload controllers into
// a control plane for musterctl's controllers.
namespace core {

/// Checks the server, and then writes the CRDs, the namespaces, the bootstrap RBAC and the
/// `cluster-info` ConfigMap, which publishes the address and CA of `control_plane`. Objects that an
/// earlier run wrote are updated, and anyone else's are left alone. The check fails, before
/// anything is written, on a server that has Karmada's own APIs or runs Kubernetes' workload
/// controllers.
[[nodiscard]] std::vector<Phase> install_apis(const Connection& control_plane, Time deadline);

/// Writes only the bootstrap RBAC and `cluster-info`, to a server that is already a Karmada control
/// plane. `control_plane` must have a CA.
[[nodiscard]] std::vector<Phase> install_bootstrap(const Connection& control_plane, Time deadline);

/// Waits until discovery lists every CRD that `install_apis` has created.
[[nodiscard]] Phase await_apis(Time deadline);

}  // namespace core
