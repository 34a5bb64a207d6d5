#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/api/aliases.hpp"

// The clients with which `get` and `kubeconfig` read from the control plane and its members. These
// commands call `kubeio::Api` directly, because a `View` holds no Tables and no watch events.
namespace core {

/// Connects to members through the cluster proxy, as the caller. If the control plane has no proxy,
/// connects with the credentials that the control plane stores.
class ClusterAccess {
 public:
  struct Members {
    std::vector<std::string> names;  ///< Sorted.
    std::vector<Error> errors;       ///< One for each named Cluster that could not be read.
  };

  ClusterAccess(kubeio::Loop& loop, kubeio::Connector connect, Connection control_plane);

  [[nodiscard]] kubeio::Loop& loop() const { return m_loop; }
  [[nodiscard]] kubeio::Api& control_plane() const { return *m_control_plane; }

  /// Reads the named Clusters, or all if none is named, and learns whether there is a proxy. Runs
  /// the loop. It must be called before a member is connected.
  [[nodiscard]] Result<Members> find_members(const std::vector<std::string>& named);
  [[nodiscard]] bool has_proxy() const { return m_has_proxy; }

  /// `cluster` is a member's name, or the control plane's as in `k_control_plane`. Each call reads
  /// the stored credentials anew.
  [[nodiscard]] kubeio::CancelHandle connect(const std::string& cluster,
                                             kubeio::Reply<std::shared_ptr<kubeio::Api>> reply);

  /// Names the cluster in an error of its client, and suggests a next step that fits the route.
  [[nodiscard]] Error explain(const std::string& cluster, Error error) const;

 private:
  using ClustersByName = std::map<std::string, Result<Object>>;

  [[nodiscard]] Result<ClustersByName> list_clusters(bool metadata_only);
  [[nodiscard]] Result<ClustersByName> get_clusters(const std::vector<std::string>& names);
  [[nodiscard]] Members keep_members(const ClustersByName& clusters);
  [[nodiscard]] kubeio::CancelHandle connect_stored(
      const Object& object, const kubeio::Reply<std::shared_ptr<kubeio::Api>>& reply);

  kubeio::Loop& m_loop;
  kubeio::Connector m_connect;
  Connection m_connection;
  std::shared_ptr<kubeio::Api> m_control_plane;
  bool m_has_proxy = false;
  /// Without a proxy, the Clusters that `find_members` has read, for each member's first
  /// connection.
  std::map<std::string, Object> m_unconnected;
};

}  // namespace core
