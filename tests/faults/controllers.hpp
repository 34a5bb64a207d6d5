#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "tests/faults/api_server.hpp"

// Fakes of the controllers in kube-controller-manager that musterctl's commands rely on.
namespace faults {

/// Runs the fake controllers for one API server.
class Controllers {
 public:
  /// `seen` is the object in the watch event. `now` is the current object, if it still exists.
  using Reconcile = std::function<void(const Object& seen, const std::optional<Object>& now)>;

  /// Starts the controllers that every server has: for namespaces, tokens, CSRs and CRDs.
  explicit Controllers(ApiServer& server);

  /// Starts the controllers that only a member has. They write the status of Deployments and
  /// StatefulSets, and create PVCs and PersistentVolumes.
  void run_workloads(const std::function<bool(const Object& deployment)>& is_available);
  /// Calls `reconcile` shortly after each change to an object of that type.
  void watch(const ResourceType& type, Reconcile reconcile);

 private:
  void on_namespace(const Object& ns);
  void on_token_secret(const Object& secret);
  void sign_cluster_info();
  void on_csr(const Object& request);
  void on_crd(const Object& crd, bool exists);
  void on_stateful_set(const Object& set);
  void on_claim(const Object& claim, bool exists);

  ApiServer& m_server;
  std::unique_ptr<kubeio::Api> m_api;
  std::vector<CancelHandle> m_pending;
};

/// The status of a Deployment or StatefulSet in which either all Pods are available or none is.
[[nodiscard]] Json workload_status(const Object& workload, bool is_available);

}  // namespace faults
