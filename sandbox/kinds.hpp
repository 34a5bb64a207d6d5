#pragma once

#include "kubeio/meta/object.hpp"

// The kinds that the fake kubelet reads or writes.
namespace sandbox::kinds {

using kubeio::ResourceType;

inline const ResourceType k_node{"v1", "Node", "nodes", false};
inline const ResourceType k_pod{"v1", "Pod", "pods", true};
inline const ResourceType k_service{"v1", "Service", "services", true};
inline const ResourceType k_secret{"v1", "Secret", "secrets", true};
inline const ResourceType k_service_account{"v1", "ServiceAccount", "serviceaccounts", true};
inline const ResourceType k_claim{"v1", "PersistentVolumeClaim", "persistentvolumeclaims", true};
inline const ResourceType k_volume{"v1", "PersistentVolume", "persistentvolumes", false};
inline const ResourceType k_deployment{"apps/v1", "Deployment", "deployments", true};
inline const ResourceType k_replica_set{"apps/v1", "ReplicaSet", "replicasets", true};
inline const ResourceType k_stateful_set{"apps/v1", "StatefulSet", "statefulsets", true};
inline const ResourceType k_daemon_set{"apps/v1", "DaemonSet", "daemonsets", true};
inline const ResourceType k_job{"batch/v1", "Job", "jobs", true};
inline const ResourceType k_storage_class{"storage.k8s.io/v1", "StorageClass", "storageclasses",
                                          false};
inline const ResourceType k_ingress_class{"networking.k8s.io/v1", "IngressClass", "ingressclasses",
                                          false};

}  // namespace sandbox::kinds
