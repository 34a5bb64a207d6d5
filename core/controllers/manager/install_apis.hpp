#pragma once

#include <vector>

#include "core/engine/plan/plan.hpp"

// Turns a kube-apiserver that has no workload controllers into a bare control plane.
namespace core {

/// Checks the server, then writes the CRDs, the namespaces, the bootstrap RBAC and `cluster-info`,
/// which publishes the address and CA of `hub`. It updates what an earlier run wrote, and never
/// touches an object of someone else's. It refuses, with nothing changed, where Karmada's own APIs
/// or Kubernetes' workload controllers are.
[[nodiscard]] std::vector<Stage> install_apis(const Connection& hub, Time deadline);

/// Writes only the bootstrap RBAC and `cluster-info`, to a server that is a control plane already.
/// `hub` must have a CA.
[[nodiscard]] std::vector<Stage> install_bootstrap(const Connection& hub, Time deadline);

/// Waits until the server offers every API that `install_apis` has defined.
[[nodiscard]] Stage await_apis(Time deadline);

}  // namespace core
