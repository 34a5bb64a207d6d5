#pragma once

#include "core/membership/cluster_registration.hpp"

// Cancels an unfinished `unjoin` or `unregister` when the member is attached again.
namespace core {

/// The phase for an attach whose Cluster exists already. A detach that times out leaves its
/// finalizer on the Works, so that Karmada does not recreate the workloads before the detach is run
/// again. This phase restores those Works, claims the member objects that they had stopped
/// managing, and removes the keep-workloads annotation from the Cluster.
[[nodiscard]] Phase cancel_detach_phase(const ClusterRegisterOptions& options);

}  // namespace core
