#pragma once

#include <string>

#include "core/api/cluster.hpp"
#include "core/api/settings.hpp"
#include "core/engine/cache/view.hpp"

// Probes a member's health, for its Cluster's Ready condition. This is a part of Karmada's cluster
// status controller.
namespace core {

/// The member's health at this moment, before the failure and success thresholds are applied.
struct MemberHealth {
  std::string reason;
  std::string message;
  bool healthy = false;
  /// The expected API server responds, even if only to say that it is not ready.
  bool responds = false;
};

/// Probes the member, which is healthy if all of this holds:
/// - `/readyz` succeeds;
/// - a request that needs credentials is not denied, which is checked because anyone may read
///   `/readyz`;
/// - a live watch of the `kube-system` namespace shows this cluster's ID.
///
/// The result is unknown until the probes have returned, and while a read from the control plane
/// fails.
[[nodiscard]] Required<MemberHealth> observe_health(View& view, const Cluster& cluster,
                                                    const Observed<Endpoint>& member,
                                                    const Settings& settings);

/// How long `health` must last before the Cluster's Ready condition changes to match it.
[[nodiscard]] Duration health_threshold(const Cluster& cluster, const MemberHealth& health,
                                        const Settings& settings);

}  // namespace core
