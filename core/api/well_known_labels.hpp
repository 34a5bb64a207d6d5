#pragma once

// What Karmada writes on Works and their manifests, beyond what core/api names.
namespace core {

inline constexpr const char* k_work_id_label = "work.karmada.io/permanent-id";
inline constexpr const char* k_conflict_annotation = "work.karmada.io/conflict-resolution";
inline constexpr const char* k_template_uid_annotation = "resourcetemplate.karmada.io/uid";
inline constexpr const char* k_template_generation_annotation =
    "resourcetemplate.karmada.io/generation";
/// The keys that came from the manifest, so that one which has left it can be told from the
/// member's own.
inline constexpr const char* k_managed_labels_annotation =
    "resourcetemplate.karmada.io/managed-labels";
inline constexpr const char* k_managed_annotations_annotation =
    "resourcetemplate.karmada.io/managed-annotations";
inline constexpr const char* k_retain_replicas_label =
    "resourcetemplate.karmada.io/retain-replicas";
inline constexpr const char* k_overrides_annotation = "policy.karmada.io/applied-overrides";
inline constexpr const char* k_cluster_overrides_annotation =
    "policy.karmada.io/applied-cluster-overrides";

}  // namespace core
