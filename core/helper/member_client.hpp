#pragma once

#include "core/api/cluster.hpp"
#include "core/runtime/view.hpp"

namespace core {

/// The cluster's identity: the UID of its `kube-system` namespace. Never absent.
[[nodiscard]] Observed<std::string> cluster_id(View& view, const Site& site);

/// The member, reached with the credentials that the control plane stores, and following any
/// change to them. Never absent: without usable credentials it is unknown, and says why.
[[nodiscard]] Observed<Site> stored_site(View& view, const Cluster& cluster);

/// The site, once it has proved to be the cluster that `spec.id` names. Every write to a member
/// goes through this.
[[nodiscard]] Observed<Site> verified_site(View& view, const Cluster& cluster,
                                           const Observed<Site>& site);

/// The reason of the error for a server that is another cluster than the one expected.
inline constexpr const char* k_wrong_cluster = "WrongCluster";

}  // namespace core
