#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/api/condition.hpp"
#include "core/runtime/view.hpp"

// Which claims and volumes belong to an object on a member. Every `object` here is a manifest or
// the member's own copy: only its kind, its name and a StatefulSet's spec are read.
namespace core::removal {

inline const ResourceType k_claim_type{"v1", "PersistentVolumeClaim", "persistentvolumeclaims",
                                       true};
inline const ResourceType k_volume_type{"v1", "PersistentVolume", "persistentvolumes", false};

using Volumes = std::vector<ObjectRef>;

/// Whether the group is one that kube-apiserver itself serves.
[[nodiscard]] bool is_built_in(const std::string& api_version);

/// What Kubernetes would delete with the object: the object itself if it is a claim or a volume,
/// the claims in a Namespace, and the claims that the object owns through any chain of
/// `ownerReferences`. A Pod's ephemeral volumes are left out. It watches, and is never absent.
[[nodiscard]] Observed<Volumes> volumes_on_member(View& view, const Site& member,
                                                  const Object& object);
/// The same from the manifest alone. Nothing for a kind that may own claims which it does not name.
[[nodiscard]] std::optional<Volumes> volumes_by_kind(const Object& manifest);

/// The claims that a StatefulSet has made and that outlive it, also for the StatefulSets of a
/// custom resource. Without a way into the member they follow from the replicas. Never absent.
[[nodiscard]] Observed<Volumes> retained_claims(View& view, const std::optional<Site>& member,
                                                const Object& object);

/// On a Work, from our agent: whether the Work's objects own a claim. Its message lists them.
inline constexpr const char* k_owns_volumes_condition = "OwnsVolumes";
/// Nothing where the manifest's kind says as much, so that most Works need no such condition.
[[nodiscard]] std::optional<Condition> volumes_condition(const Object& manifest,
                                                         const Volumes& volumes, Time now);
[[nodiscard]] std::optional<Volumes> reported_volumes(const Object& work);

}  // namespace core::removal
