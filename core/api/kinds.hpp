#pragma once

#include "core/api/aliases.hpp"

// The Kubernetes and Karmada resource types that musterctl uses without asking discovery.
namespace core::kinds {

inline const ResourceType k_namespace{"v1", "Namespace", "namespaces", false};
inline const ResourceType k_node{"v1", "Node", "nodes", false};
inline const ResourceType k_pod{"v1", "Pod", "pods", true};
inline const ResourceType k_secret{"v1", "Secret", "secrets", true};
inline const ResourceType k_config_map{"v1", "ConfigMap", "configmaps", true};
inline const ResourceType k_service_account{"v1", "ServiceAccount", "serviceaccounts", true};
inline const ResourceType k_event{"v1", "Event", "events", true};
inline const ResourceType k_deployment{"apps/v1", "Deployment", "deployments", true};
inline const ResourceType k_job{"batch/v1", "Job", "jobs", true};
inline const ResourceType k_rebalancer{"apps.karmada.io/v1alpha1", "WorkloadRebalancer",
                                       "workloadrebalancers", false};
inline const ResourceType k_lease{"coordination.k8s.io/v1", "Lease", "leases", true};
inline const ResourceType k_csr{"certificates.k8s.io/v1", "CertificateSigningRequest",
                                "certificatesigningrequests", false};
inline const ResourceType k_crd{"apiextensions.k8s.io/v1", "CustomResourceDefinition",
                                "customresourcedefinitions", false};
inline const ResourceType k_mutating_webhook{"admissionregistration.k8s.io/v1",
                                             "MutatingWebhookConfiguration",
                                             "mutatingwebhookconfigurations", false};
inline const ResourceType k_api_service{"apiregistration.k8s.io/v1", "APIService", "apiservices",
                                        false};

inline const ResourceType k_role{"rbac.authorization.k8s.io/v1", "Role", "roles", true};
inline const ResourceType k_role_binding{"rbac.authorization.k8s.io/v1", "RoleBinding",
                                         "rolebindings", true};
inline const ResourceType k_cluster_role{"rbac.authorization.k8s.io/v1", "ClusterRole",
                                         "clusterroles", false};
inline const ResourceType k_cluster_role_binding{
    "rbac.authorization.k8s.io/v1", "ClusterRoleBinding", "clusterrolebindings", false};

inline const ResourceType k_cluster{"cluster.karmada.io/v1alpha1", "Cluster", "clusters", false};
inline const ResourceType k_work{"work.karmada.io/v1alpha1", "Work", "works", true};
inline const ResourceType k_binding{"work.karmada.io/v1alpha2", "ResourceBinding",
                                    "resourcebindings", true};
inline const ResourceType k_cluster_binding{"work.karmada.io/v1alpha2", "ClusterResourceBinding",
                                            "clusterresourcebindings", false};
inline const ResourceType k_policy{"policy.karmada.io/v1alpha1", "PropagationPolicy",
                                   "propagationpolicies", true};
inline const ResourceType k_cluster_policy{"policy.karmada.io/v1alpha1", "ClusterPropagationPolicy",
                                           "clusterpropagationpolicies", false};
inline const ResourceType k_override{"policy.karmada.io/v1alpha1", "OverridePolicy",
                                     "overridepolicies", true};
inline const ResourceType k_cluster_override{"policy.karmada.io/v1alpha1", "ClusterOverridePolicy",
                                             "clusteroverridepolicies", false};
inline const ResourceType k_taint_policy{"policy.karmada.io/v1alpha1", "ClusterTaintPolicy",
                                         "clustertaintpolicies", false};
inline const ResourceType k_customization{"config.karmada.io/v1alpha1",
                                          "ResourceInterpreterCustomization",
                                          "resourceinterpretercustomizations", false};
inline const ResourceType k_interpreter_webhook{"config.karmada.io/v1alpha1",
                                                "ResourceInterpreterWebhookConfiguration",
                                                "resourceinterpreterwebhookconfigurations", false};

}  // namespace core::kinds
