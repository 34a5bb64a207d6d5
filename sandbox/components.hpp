#pragma once

#include <functional>
#include <string>
#include <vector>

#include "sandbox/folder.hpp"

// Describes the components of a sandbox, one process each: how to start them, and how to probe
// their readiness.
namespace sandbox {

/// A readiness probe: a GET that succeeds once the component is ready.
struct ReadinessProbe {
  std::string path;
  /// An optional test of the response's JSON, for when a successful GET is not enough. A heartbeat,
  /// such as a Lease renewal, counts only if it is not older than `since`. That is the process's
  /// start time, or ten seconds ago for a process that was already running.
  std::function<bool(const Json& reply, Time since)> accepts;
};

struct Component {
  /// The start order: etcd, the API servers, their clients. Each tier needs the tier before it.
  enum class Tier { store, server, client };

  std::string name;
  Tier tier = Tier::client;
  Cluster server;  ///< The API server or etcd that this component is, or is a client of.
  /// Whether stopping the cluster by its name stops this component. `reconcile --watch` and the
  /// fake kubelets, with their agents, keep running through such an outage.
  bool part_of_cluster = false;
  Launch launch;
  std::vector<ReadinessProbe> probes;
};

/// The process name of `reconcile --watch`.
inline constexpr const char* k_core = "core";
[[nodiscard]] std::string kubelet_name(const std::string& member);
[[nodiscard]] std::string node_name(const std::string& member);

/// Returns all components of a sandbox. `musterctl` is the binary for `reconcile --watch` and the
/// fake kubelets, and only those processes get `environment`.
[[nodiscard]] std::vector<Component> components_of(const Folder& folder,
                                                   const SandboxConfig& config,
                                                   const std::string& musterctl,
                                                   const StringMap& environment);

/// Returns the components that the cluster and process names select, or all if `names` is empty.
[[nodiscard]] Result<std::vector<Component>> select_components(
    const std::vector<Component>& all, const std::vector<std::string>& names);

/// Returns the chosen components, plus etcd and the API servers that they depend on.
[[nodiscard]] std::vector<Component> with_dependencies(const std::vector<Component>& all,
                                                       const std::vector<Component>& chosen);

}  // namespace sandbox
