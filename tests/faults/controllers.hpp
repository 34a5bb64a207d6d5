#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "tests/faults/api_server.hpp"

namespace faults {

/// Stand-ins for the controllers of kube-controller-manager, beside one server.
class Controllers {
 public:
  /// Gets the object as the event had it, and as it is now if it is still there.
  using Reconcile = std::function<void(const Object& seen, const std::optional<Object>& now)>;

  /// Starts those that every server has: of namespaces, tokens, certificates and CRDs.
  explicit Controllers(ApiServer& server);

  /// Starts those of a member: of Deployments' and StatefulSets' status, claims and volumes.
  void run_workloads(const std::function<bool(const Object& deployment)>& is_available);
  /// Calls back a little after each change of an object of that type.
  void watch(const ResourceType& type, Reconcile reconcile);

 private:
  void on_namespace(const Object& ns);
  void on_token_secret(const Object& secret);
  void sign_cluster_info();
  void on_request(const Object& request);
  void on_definition(const Object& crd, bool exists);
  void on_stateful_set(const Object& set);
  void on_claim(const Object& claim, bool exists);

  ApiServer& m_server;
  std::unique_ptr<kubeio::Api> m_api;
  std::vector<CancelHandle> m_pending;
};

/// The status of a Deployment or StatefulSet whose Pods all run, or none.
[[nodiscard]] Json workload_status(const Object& workload, bool is_available);

}  // namespace faults
