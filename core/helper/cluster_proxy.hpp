#pragma once

#include <string>

#include "core/api/cluster.hpp"
#include "core/engine/cache/view.hpp"

// Reaches a member through `clusters/proxy`, which karmada-aggregated-apiserver serves. The member
// sees the caller's own user and groups.
namespace core {

/// The path on the control plane under which the member's API is served.
[[nodiscard]] std::string cluster_proxy_path(const std::string& cluster);
/// The control plane's connection, changed so that its requests go to the member.
[[nodiscard]] Connection through_cluster_proxy(Connection control_plane,
                                               const std::string& cluster);

/// The path that lists the Cluster API with its subresources, which `Discovery` leaves out.
[[nodiscard]] std::string cluster_api_path();
/// Whether the control plane's reply for `cluster_api_path` lists the proxy.
[[nodiscard]] Result<bool> lists_cluster_proxy(const Result<std::string>& reply);
/// Whether the control plane serves the proxy. A bare control plane does not.
[[nodiscard]] Required<bool> has_cluster_proxy(View& view);

/// Connects to the member through the proxy, as karmadactl does. If the control plane has no proxy,
/// connects with the credentials that the control plane stores. The endpoint is not verified yet.
[[nodiscard]] Required<Endpoint> proxied_or_stored_endpoint(View& view,
                                                            const Connection& control_plane,
                                                            const Cluster& cluster);

}  // namespace core
