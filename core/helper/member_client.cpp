#include "core/helper/member_client.hpp"

#include <fmt/core.h>

#include "core/api/kinds.hpp"
#include "core/helper/hints.hpp"

namespace core {
namespace {

constexpr Duration k_identity_timeout = 5s;

}  // namespace

Required<std::string> cluster_id(View& view, const Endpoint& endpoint) {
  const auto system = view.get(endpoint, k_kube_system, ReadMode::once);
  if (system.is_unknown()) {
    return system.unknown();
  }
  if (system.is_absent()) {
    return Unknown{{.cluster = endpoint.cluster,
                    .cause = "it has no kube-system namespace, whose UID identifies a cluster"}};
  }
  return system->uid();
}

Required<Endpoint> stored_endpoint(View& view, const Cluster& cluster) {
  if (!cluster.secret) {
    return Unknown{
        {.cluster = cluster.name, .cause = "the control plane stores no credentials for it"}};
  }
  const auto secret = view.get(k_control_plane, *cluster.secret, ReadMode::watch);
  if (secret.is_unknown()) {
    return secret.unknown();
  }
  if (secret.is_absent()) {
    return Unknown{{.cluster = cluster.name,
                    .cause = fmt::format("its credentials, {} on the control plane, are missing",
                                         describe(*cluster.secret))}};
  }
  const auto connection = stored_connection(cluster, *secret);
  if (!connection) {
    return Unknown{connection.error()};
  }
  const Endpoint endpoint{cluster.name, "stored"};
  view.connect(endpoint, *connection);
  return endpoint;
}

Error unverified_id_error(const Cluster& cluster, const std::string& seen) {
  return {.kind = ErrorKind::refused,
          .cluster = cluster.name,
          .cause = fmt::format("its spec.id, {}, is not a UID, so the cluster whose kube-system "
                               "namespace has the UID {} cannot be verified to be this member",
                               cluster.id, seen),
          .next = "if it is this member, annotate the Cluster: " +
                  hints::kubectl(k_control_plane.cluster, "annotate",
                                 cluster.object.ref(kinds::k_cluster),
                                 {fmt::format("{}={}", k_member_uid_annotation, seen)})};
}

Required<std::string> expected_id(View& view, const Cluster& cluster, const std::string& seen) {
  if (!cluster.has_custom_id(seen)) {
    return cluster.id;
  }
  const auto endpoint = stored_endpoint(view, cluster);
  const auto system = endpoint.is_present()
                          ? view.get_within(*endpoint, k_kube_system, k_identity_timeout)
                          : endpoint.unknown();
  if (system.is_pending()) {
    return system.unknown();
  }
  return system.is_present() ? Required<std::string>(system->uid())
                             : Unknown{unverified_id_error(cluster, seen)};
}

Required<Endpoint> verified_endpoint(View& view, const Cluster& cluster,
                                     const Required<Endpoint>& endpoint) {
  if (endpoint.is_unknown()) {
    return endpoint;
  }
  const auto id = cluster_id(view, *endpoint);
  if (id.is_unknown()) {
    return id.unknown();
  }
  // For a custom ID, `expected_id` would only ask the stored endpoint again.
  const bool defines_id = endpoint->identity == "stored" && cluster.has_custom_id(*id);
  const auto expected = defines_id ? id : expected_id(view, cluster, *id);
  if (expected.is_unknown()) {
    return expected.unknown();
  }
  if (!expected->empty() && *id != *expected) {
    return Unknown{{.kind = ErrorKind::refused,
                    .cluster = cluster.name,
                    .cause = fmt::format("the server that answers is another cluster: its ID is "
                                         "{}, and that of {} is {}",
                                         *id, cluster.name, *expected),
                    .reason = k_wrong_cluster}};
  }
  return endpoint;
}

Connection without_credentials(const Connection& connection) {
  return {.server = connection.server,
          .ca = connection.ca,
          .insecure = connection.insecure,
          .tls_server_name = connection.tls_server_name,
          .proxy_url = connection.proxy_url};
}

}  // namespace core
