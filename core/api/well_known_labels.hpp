#pragma once

// Labels and annotations that Karmada sets on Works and their manifests. Those that link a Work to
// its binding and its member object are in binding.hpp and work.hpp.
namespace core {

inline constexpr const char* k_work_id_label = "work.karmada.io/permanent-id";
inline constexpr const char* k_conflict_annotation = "work.karmada.io/conflict-resolution";
inline constexpr const char* k_template_uid_annotation = "resourcetemplate.karmada.io/uid";
inline constexpr const char* k_template_generation_annotation =
    "resourcetemplate.karmada.io/generation";
/// These two annotations list the label and annotation keys that came from the manifest. They
/// distinguish a key that was removed from the manifest from a key that was added on the member.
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
