#pragma once

#include "core/api/cluster.hpp"
#include "core/engine/cache/view.hpp"

namespace core {

/// The cluster's identity: the UID of its `kube-system` namespace. Never absent.
[[nodiscard]] Observed<std::string> cluster_id(View& view, const Site& site);

/// The member, reached with the credentials that the control plane stores, and following any
/// change to them. Never absent: without usable credentials it is unknown, and says why.
[[nodiscard]] Observed<Site> stored_site(View& view, const Cluster& cluster);

/// The UID that the member of this Cluster has, to compare with `seen`; empty if nothing says.
/// Where `spec.id` is a chosen name, it is that of the server which the stored credentials lead to.
/// Never absent.
[[nodiscard]] Observed<std::string> expected_id(View& view, const Cluster& cluster,
                                                const std::string& seen);
/// That nothing ties the Cluster to the member with this UID, and how an operator can.
[[nodiscard]] Error unproven_id(const Cluster& cluster, const std::string& seen);

/// The site, once it has proved to be the member of that Cluster. Every write to a member
/// goes through this.
[[nodiscard]] Observed<Site> verified_site(View& view, const Cluster& cluster,
                                           const Observed<Site>& site);

/// The reason of the error for a server that is another cluster than the one expected.
inline constexpr const char* k_wrong_cluster = "WrongCluster";

}  // namespace core
