#include "core/operations/get/cluster_access.hpp"

#include <set>
#include <utility>

#include "core/api/kinds.hpp"
#include "core/helper/cluster_proxy.hpp"
#include "core/helper/hints.hpp"
#include "core/membership/preflight.hpp"

namespace core {
namespace {

using ApiReply = kubeio::Reply<std::shared_ptr<kubeio::Api>>;
using MaybeObject = Result<std::optional<Object>>;

Error cluster_read_error(Error error) {
  error = error.reason == kubeio::k_no_such_api ? not_a_control_plane(error) : error;
  error.cluster = k_control_plane.cluster;
  return error;
}

/// The Cluster in the control plane's reply, or the reason why there is none.
Result<Object> cluster_in(const MaybeObject& reply, const std::string& name) {
  if (!reply) {
    return fail(cluster_read_error(reply.error()));
  }
  if (!*reply) {
    return fail({.cluster = k_control_plane.cluster,
                 .object = describe(ObjectRef{kinds::k_cluster, "", name}),
                 .cause = "not found",
                 .next = hints::musterctl({"get", "clusters"})});
  }
  return **reply;
}

}  // namespace

ClusterAccess::ClusterAccess(kubeio::Loop& loop, kubeio::Connector connect,
                             Connection control_plane)
    : m_loop(loop),
      m_connect(std::move(connect)),
      m_connection(std::move(control_plane)),
      m_control_plane(m_connect(m_connection)) {}

Result<ClusterAccess::Members> ClusterAccess::find_members(const std::vector<std::string>& named) {
  // The Clusters are read meanwhile, because every request to a member waits for both replies.
  std::optional<Result<bool>> has_proxy;
  const auto asking = m_control_plane->fetch(
      cluster_api_path(),
      [&](const Result<std::string>& reply) { has_proxy.emplace(lists_cluster_proxy(reply)); });
  auto clusters = named.empty() ? list_clusters(true) : get_clusters(named);
  if (!clusters) {
    return fail(clusters.error());
  }
  if (!m_loop.run_until([&] { return has_proxy.has_value(); })) {
    return fail(kubeio::interrupted_error());
  }
  if (!*has_proxy) {
    return fail(explain(k_control_plane.cluster, has_proxy->error()));
  }
  m_has_proxy = **has_proxy;
  if (named.empty() && !m_has_proxy) {
    clusters = list_clusters(false);  // The members' addresses and Secrets are in the spec.
  }
  return clusters.map([this](const ClustersByName& read) { return keep_members(read); });
}

Result<ClusterAccess::ClustersByName> ClusterAccess::list_clusters(bool metadata_only) {
  const auto listed = kubeio::await<Objects>(m_loop, [&](auto reply) {
    // No member is asked before this reply, and reading the Clusters from etcd takes three times as
    // long.
    return m_control_plane->list(
        {.type = kinds::k_cluster, .metadata_only = metadata_only, .allows_watch_cache = true},
        reply);
  });
  if (!listed) {
    Error error = explain(k_control_plane.cluster, cluster_read_error(listed.error()));
    if (error.status == 403) {
      error.next = "name the members with -C, or ask for that permission";
    }
    return fail(error);
  }
  ClustersByName clusters;
  for (const Object& cluster : *listed) {
    clusters.emplace(cluster.name(), cluster);
  }
  return clusters;
}

/// Gets each Cluster by name, because RBAC may allow `get` and forbid `list`.
Result<ClusterAccess::ClustersByName> ClusterAccess::get_clusters(
    const std::vector<std::string>& names) {
  ClustersByName clusters;
  std::vector<kubeio::CancelHandle> calls;
  for (const std::string& name : std::set(names.begin(), names.end())) {
    calls.push_back(m_control_plane->get({kinds::k_cluster, "", name},
                                         [&clusters, name](const MaybeObject& reply) {
                                           clusters.emplace(name, cluster_in(reply, name));
                                         }));
  }
  if (!m_loop.run_until([&] { return clusters.size() == calls.size(); })) {
    return fail(kubeio::interrupted_error());
  }
  return clusters;
}

ClusterAccess::Members ClusterAccess::keep_members(const ClustersByName& clusters) {
  Members members;
  for (const auto& [name, cluster] : clusters) {
    // Permission for `clusters/proxy` is often granted without permission to get the Cluster.
    if (!cluster && !(m_has_proxy && cluster.error().status == 403)) {
      members.errors.push_back(cluster.error());
      continue;
    }
    members.names.push_back(name);
    if (!m_has_proxy) {
      m_unconnected.insert_or_assign(name, *cluster);
    }
  }
  return members;
}

kubeio::CancelHandle ClusterAccess::connect(const std::string& cluster, ApiReply reply) {
  if (cluster == k_control_plane.cluster) {
    return m_loop.after({}, [this, reply] { reply(m_control_plane); });
  }
  if (m_has_proxy) {
    return m_loop.after({}, [this, cluster, reply] {
      reply(std::shared_ptr(m_connect(through_cluster_proxy(m_connection, cluster))));
    });
  }
  if (const auto known = m_unconnected.extract(cluster)) {
    return connect_stored(known.mapped(), reply);
  }
  const auto steps = std::make_shared<std::pair<kubeio::CancelHandle, kubeio::CancelHandle>>();
  steps->first =
      m_control_plane->get({kinds::k_cluster, "", cluster},
                           [this, cluster, reply, &next = steps->second](const MaybeObject& read) {
                             if (const auto object = cluster_in(read, cluster)) {
                               next = connect_stored(*object, reply);
                             } else {
                               reply(fail(object.error()));
                             }
                           });
  return steps;
}

kubeio::CancelHandle ClusterAccess::connect_stored(const Object& object, const ApiReply& reply) {
  const Cluster cluster = read_cluster(object);
  if (!cluster.secret) {
    return m_loop.after({}, [reply] {
      reply(fail({.cause = "the control plane has no cluster proxy, and no credentials for this "
                           "member"}));
    });
  }
  const auto on_secret = [this, cluster, ref = *cluster.secret, reply](const MaybeObject& secret) {
    if (!secret || !*secret) {
      Error error = secret ? Error{.cause = "not found"} : secret.error();
      error.object = describe(ref) + " on the control plane";
      reply(fail(error));
      return;
    }
    reply(stored_connection(cluster, **secret).map([this](Connection connection) {
      connection.keeps_field_sets = m_connection.keeps_field_sets;
      return std::shared_ptr(m_connect(connection));
    }));
  };
  return m_control_plane->get(*cluster.secret, on_secret);
}

Error ClusterAccess::explain(const std::string& cluster, Error error) const {
  if (error.kind == ErrorKind::interrupted) {
    return kubeio::interrupted_error();
  }
  error.cluster = cluster;
  if (cluster == k_control_plane.cluster) {
    return error;
  }
  // A bad address in a Cluster is no mistake on the command line.
  const bool has_bad_route = std::exchange(error.kind, ErrorKind::failed) == ErrorKind::usage;
  if (m_has_proxy && error.status == 403 &&
      error.cause.find("cannot impersonate") != std::string::npos) {
    error.next =
        "on the control plane, a ClusterRoleBinding must grant clusters/proxy to your user and to "
        "each of your groups, so that Karmada lets the proxy act as you on the member";
  } else if (has_bad_route || kubeio::is_transient(error) || error.status == 401 ||
             error.reason == kubeio::k_untrusted) {
    error.next = hints::musterctl({"doctor", cluster});
  }
  return error;
}

}  // namespace core
