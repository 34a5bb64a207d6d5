#pragma once

#include "core/engine/driver/driver.hpp"
#include "core/membership/cluster_registration.hpp"

// Attaching a push member: the counterpart of `karmadactl join`.
namespace core {

/// The timeout of each phase up to the creation of the Cluster, for this `--wait`.
[[nodiscard]] Duration join_phase_timeout(Duration wait);

/// The job that attaches a push member. It ends when the Cluster is Ready or, if `wait` is zero, as
/// soon as the Cluster exists. The driver must already be connected to the control plane and the
/// member.
[[nodiscard]] Job join_job(const ClusterRegisterOptions& options, Time now, Duration wait);

/// Waits for the Cluster to be Ready. While no controller-manager is running, it also runs the
/// cluster and cluster status controllers itself, for a push member and for this Cluster only.
/// `hint` is the advice to print on a timeout.
[[nodiscard]] Plan await_ready(View& view, const std::string& name, const Hint& hint);

}  // namespace core
