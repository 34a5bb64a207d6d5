#pragma once

#include <string>

#include "core/api/cluster.hpp"
#include "core/api/settings.hpp"
#include "core/engine/cache/view.hpp"

namespace core {

/// Reasons of `Ready=False` that Karmada lacks: it calls both `ClusterNotReachable`.
inline constexpr const char* k_credentials_refused = "CredentialsRefused";
inline constexpr const char* k_server_untrusted = "ServerUntrusted";

/// What the member shows at this moment, before any threshold.
struct MemberHealth {
  std::string reason;
  std::string message;
  bool healthy = false;
  bool answers = false;  ///< The right server answers us, if only to say that it is not ready.
};

/// Healthy takes three things: `/readyz` passes; a request that needs credentials does too, since
/// anyone may read `/readyz`; and a live watch shows the cluster's own ID. Unknown until there are
/// answers, and where the fault is in reaching the control plane.
[[nodiscard]] Observed<MemberHealth> observe_health(View& view, const Cluster& cluster,
                                                    const Observed<Site>& member,
                                                    const Settings& settings);

/// How long the member must stay as it is now before its Ready condition follows.
[[nodiscard]] Duration health_threshold(const Cluster& cluster, const MemberHealth& health,
                                        const Settings& settings);

}  // namespace core
