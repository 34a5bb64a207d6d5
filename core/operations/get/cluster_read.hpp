#pragma once

#include <array>
#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/operations/get/object_request.hpp"

// Reads everything that `get` asks of one cluster, concurrently.
namespace core {

class ClusterRead {
 public:
  /// The cluster's answers about one requested kind.
  struct Answer {
    std::vector<ResourceType> types;  ///< Empty if the cluster does not serve the kind.
    bool has_failed = false;          ///< If set, whatever was not found is unknown.
    /// The objects, by the positions of their type in `types` and of their name in the request.
    std::map<std::array<std::size_t, 2>, std::vector<FoundObject>> objects;
  };

  /// Starts the read. The arguments must outlive this object.
  ClusterRead(ClusterAccess& access, const ObjectRequest& request, const RequestTargets& targets,
              std::string cluster);
  ClusterRead(const ClusterRead&) = delete;
  ClusterRead& operator=(const ClusterRead&) = delete;

  [[nodiscard]] bool is_done() const { return m_pending == 0; }
  [[nodiscard]] const std::string& cluster() const { return m_cluster; }
  /// One for each requested kind.
  [[nodiscard]] const std::vector<Answer>& answers() const { return m_answers; }
  [[nodiscard]] const std::vector<Error>& errors() const { return m_errors; }
  /// The group versions that may have further types of a requested category.
  [[nodiscard]] const std::vector<std::string>& undiscovered() const { return m_undiscovered; }
  /// Checked only if the user has singled the cluster out, and a named object is absent.
  [[nodiscard]] bool lacks_namespace() const { return m_lacks_namespace; }

 private:
  template <class T, class Take>
  [[nodiscard]] kubeio::Reply<T> pending_reply(Take take);

  void start(std::shared_ptr<kubeio::Api> api);
  void discover_for(std::size_t kind);
  void resolve(std::size_t kind, const Result<kubeio::Discovery>& discovery);
  void read_types(std::size_t kind, std::vector<ResourceType> types, bool is_assumed);
  void read(const Query& query, kubeio::Reply<std::vector<Object>> reply);
  void check_namespace(const Query& query);
  void add_error(std::size_t kind, const Error& error);
  void give_up(const Error& error);

  ClusterAccess& m_access;
  const ObjectRequest& m_request;
  const RequestTargets& m_targets;
  std::string m_cluster;
  std::vector<Answer> m_answers;
  std::vector<Error> m_errors;
  std::vector<std::string> m_undiscovered;
  bool m_checks_namespace = false;
  bool m_lacks_namespace = false;

  std::optional<Result<kubeio::Discovery>> m_discovery;
  std::vector<std::size_t> m_unresolved;  ///< The kinds that have needed discovery.
  std::size_t m_pending = 0;
  std::shared_ptr<kubeio::Api> m_api;
  std::vector<kubeio::CancelHandle> m_calls;
  kubeio::CancelHandle m_liveness;
};

}  // namespace core
