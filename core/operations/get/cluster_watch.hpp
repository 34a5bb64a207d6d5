#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/operations/get/object_request.hpp"

// Watches one kind on one cluster for `get --watch`, through any outage of that cluster.
namespace core {

class ClusterWatch {
 public:
  struct Handler {
    /// `event` is ADDED, MODIFIED or DELETED. What changed during an outage is reported after it.
    std::function<void(const FoundObject&, const char* event)> on_change;
    /// Called after each list and each failure, when `has_listed` and `error` are up to date.
    std::function<void(const ClusterWatch&, bool is_first_list)> on_state;
  };

  /// `expected` is the kind's type on the control plane. Nothing happens until `resume` is called.
  ClusterWatch(ClusterAccess& access, const ObjectRequest& request, std::string cluster,
               std::optional<ResourceType> expected, Handler handler);
  ClusterWatch(const ClusterWatch&) = delete;
  ClusterWatch& operator=(const ClusterWatch&) = delete;

  /// Starts the watch, unless it is running.
  void resume();
  /// Stops asking the cluster, and keeps the objects that are known.
  void suspend(const Error& cause);

  [[nodiscard]] const std::string& cluster() const { return m_cluster; }
  [[nodiscard]] bool has_listed() const { return m_has_listed; }
  /// The latest failure, until the next list. Its reason is `k_no_such_api` if the cluster does not
  /// serve the kind.
  [[nodiscard]] const std::optional<Error>& error() const { return m_error; }
  [[nodiscard]] const ResourceType& type() const { return m_type; }
  [[nodiscard]] std::vector<FoundObject> objects() const;

 private:
  using Key = std::pair<std::string, std::string>;

  void connect();
  void discover();
  void watch(const ResourceType& type, bool is_assumed);
  void expect_answers(Duration pause, Duration limit);
  void on_list(const std::vector<Object>& objects);
  void store(const Object& object);
  void forget(const Object& object);
  void report(const Object& object, const char* event) const;
  void retry_after(const Error& error);

  ClusterAccess& m_access;
  const ObjectRequest& m_request;
  std::string m_cluster;
  std::optional<ResourceType> m_expected;
  Handler m_handler;
  ResourceType m_type;
  std::map<Key, Object> m_known;
  bool m_has_listed = false;
  std::optional<Error> m_error;
  Duration m_backoff{};

  std::shared_ptr<kubeio::Api> m_api;
  kubeio::CancelHandle m_step;  ///< A connection, a discovery, the watch or a delay.
  kubeio::CancelHandle m_liveness;
};

}  // namespace core
