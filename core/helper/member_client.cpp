#include "core/helper/member_client.hpp"

#include <fmt/core.h>

#include "core/api/kinds.hpp"

namespace core {

Observed<std::string> cluster_id(View& view, const Site& site) {
  const auto system = view.get(site, {kinds::k_namespace, "", "kube-system"}, Keep::once);
  if (system.is_unknown()) {
    return system.unknown();
  }
  if (system.is_absent()) {
    return Unknown{{.cluster = site.cluster,
                    .cause = "it has no kube-system namespace, whose UID identifies a cluster"}};
  }
  return system->uid();
}

Observed<Site> stored_site(View& view, const Cluster& cluster) {
  if (!cluster.secret) {
    return Unknown{
        {.cluster = cluster.name, .cause = "the control plane stores no credentials for it"}};
  }
  const auto secret = view.get(k_hub, *cluster.secret, Keep::current);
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
  const Site site{cluster.name, "stored"};
  view.connect(site, *connection);
  return site;
}

Observed<Site> verified_site(View& view, const Cluster& cluster, const Observed<Site>& site) {
  if (!site.is_present()) {
    return site;
  }
  const auto id = cluster_id(view, *site);
  if (id.is_unknown()) {
    return id.unknown();
  }
  if (!cluster.id.empty() && *id != cluster.id) {
    return Unknown{{.kind = ErrorKind::refused,
                    .cluster = cluster.name,
                    .cause = fmt::format("the server that answers is another cluster: its ID is "
                                         "{}, and that of {} is {}",
                                         *id, cluster.name, cluster.id),
                    .reason = k_wrong_cluster}};
  }
  return site;
}

}  // namespace core
