#pragma once

#include "core/api/cluster.hpp"
#include "core/api/kinds.hpp"
#include "core/engine/cache/view.hpp"

// Connects to a member with the credentials on the control plane, like Karmada's
// pkg/util/membercluster_client.go, and verifies that the API server belongs to that member.
namespace core {

inline const ObjectRef k_kube_system{kinds::k_namespace, "", "kube-system"};

/// The cluster's ID, which is the UID of its `kube-system` namespace.
[[nodiscard]] Required<std::string> cluster_id(View& view, const Endpoint& endpoint);

/// Connects to the member with the Secret in the Cluster's `spec.secretRef`, and reconnects when
/// the Secret changes. Without usable credentials the result is unknown, and its error says why.
[[nodiscard]] Required<Endpoint> stored_endpoint(View& view, const Cluster& cluster);

/// The `kube-system` UID that the Cluster's member should have, for comparison with the UID in
/// `seen`. It is empty if the Cluster has no ID. If `spec.id` is a custom name, the UID is read
/// from the API server that the stored credentials connect to.
[[nodiscard]] Required<std::string> expected_id(View& view, const Cluster& cluster,
                                                const std::string& seen);
/// The error for a Cluster that cannot be matched to the member whose `kube-system` UID is `seen`.
/// Its hint tells an operator how to confirm the match.
[[nodiscard]] Error unverified_id_error(const Cluster& cluster, const std::string& seen);

/// Returns `endpoint` once its API server is verified to be the Cluster's member. Every write to a
/// member must use a verified endpoint.
[[nodiscard]] Required<Endpoint> verified_endpoint(View& view, const Cluster& cluster,
                                                   const Required<Endpoint>& endpoint);

/// The connection's address, TLS settings and proxy, for use with other credentials.
[[nodiscard]] Connection without_credentials(const Connection& connection);

/// The `Error::reason` for an API server that belongs to a different cluster than expected.
inline constexpr const char* k_wrong_cluster = "WrongCluster";

}  // namespace core
