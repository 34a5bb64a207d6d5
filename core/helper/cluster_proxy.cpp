#include "core/helper/cluster_proxy.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "core/api/kinds.hpp"
#include "core/helper/member_client.hpp"

namespace core {

std::string cluster_proxy_path(const std::string& cluster) {
  return fmt::format("/apis/{}/clusters/{}/proxy", kinds::k_cluster.api_version, cluster);
}

Connection through_cluster_proxy(Connection control_plane, const std::string& cluster) {
  std::string& server = control_plane.server;
  server.erase(server.find_last_not_of('/') + 1);
  server += cluster_proxy_path(cluster);
  return control_plane;
}

std::string cluster_api_path() {
  return "/apis/" + kinds::k_cluster.api_version;
}

Result<bool> lists_cluster_proxy(const Result<std::string>& reply) {
  if (!reply) {
    Error error = reply.error();
    error.cluster = k_control_plane.cluster;
    return error.status == 404 ? Result<bool>(false) : fail(error);
  }
  const Json listed = kubeio::parse_json(*reply).value_or(Json());
  const auto resources = kubeio::items_at(listed, "resources");
  return std::any_of(resources.begin(), resources.end(), [](const Json* resource) {
    return kubeio::text_at(*resource, "name") == "clusters/proxy";
  });
}

Required<bool> has_cluster_proxy(View& view) {
  const auto probe = view.probe(k_control_plane, cluster_api_path());
  if (probe.is_unknown()) {
    return probe.unknown();
  }
  const auto is_listed = lists_cluster_proxy(probe->body);
  return is_listed ? Required<bool>(*is_listed) : Unknown{is_listed.error()};
}

Required<Endpoint> proxied_or_stored_endpoint(View& view, const Connection& control_plane,
                                              const Cluster& cluster) {
  const auto has_proxy = has_cluster_proxy(view);
  if (has_proxy.is_unknown()) {
    return has_proxy.unknown();
  }
  if (!*has_proxy) {
    return stored_endpoint(view, cluster);
  }
  const Endpoint endpoint{cluster.name, "proxy"};
  view.connect(endpoint, through_cluster_proxy(control_plane, cluster.name));
  return endpoint;
}

}  // namespace core
