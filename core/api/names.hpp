#pragma once

#include <string>
#include <string_view>

// Well-known namespaces, labels, finalizers, Leases and identities. Those that Karmada defines must
// match Karmada's exactly (see its pkg/util/names and pkg/util/constants.go).
namespace core {

inline constexpr std::size_t k_max_cluster_name = 48;

inline constexpr const char* k_system_namespace = "karmada-system";
/// The default namespace for the Secrets that hold members' credentials. The Leases of pull members
/// are always in this namespace.
inline constexpr const char* k_cluster_namespace = "karmada-cluster";
inline constexpr const char* k_execution_prefix = "karmada-es-";

inline constexpr const char* k_system_label = "karmada.io/system";
inline constexpr const char* k_managed_label = "karmada.io/managed";
inline constexpr const char* k_skip_propagation_label =
    "namespace.karmada.io/skip-auto-propagation";

inline constexpr const char* k_cluster_finalizer = "karmada.io/cluster-controller";
inline constexpr const char* k_work_finalizer = "karmada.io/execution-controller";
/// A detach adds this finalizer to Works so that no controller recreates them before the Cluster is
/// deleted. Controllers do not change a Work that has it, except to process the Work's deletion.
inline constexpr const char* k_detach_finalizer = "musterctl.karmada.io/detach";

/// A Cluster annotation with the TLS server name of the member's API server. Karmada's Cluster has
/// no field for that name.
inline constexpr const char* k_tls_server_name_annotation = "musterctl.karmada.io/tls-server-name";

inline constexpr const char* k_manager_lease = "karmada-controller-manager";
inline constexpr const char* k_scheduler_lease = "karmada-scheduler";
inline constexpr const char* k_guard_lease = "musterctl-guard";

inline constexpr const char* k_impersonator = "karmada-impersonator";
inline constexpr const char* k_agents_group = "system:karmada:agents";
inline constexpr const char* k_agent_user_prefix = "system:karmada:agent:";
inline constexpr const char* k_client_signer = "kubernetes.io/kube-apiserver-client";

inline std::string execution_namespace(const std::string& cluster) {
  return k_execution_prefix + cluster;
}

/// The cluster that an execution namespace belongs to, or an empty string for any other namespace.
inline std::string cluster_of_work(const std::string& ns) {
  const std::string_view prefix = k_execution_prefix;
  return ns.starts_with(prefix) ? ns.substr(prefix.size()) : "";
}

inline std::string agent_lease_name(const std::string& cluster) {
  return "karmada-agent-" + cluster;
}

}  // namespace core
