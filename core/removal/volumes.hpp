#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/engine/cache/view.hpp"

// Which claims and volumes belong to an object on a member. Every `object` here is a manifest or
// the member's own copy: only its kind, its name and a StatefulSet's spec are read.
namespace core::removal {

inline const ResourceType k_claim_type{"v1", "PersistentVolumeClaim", "persistentvolumeclaims",
                                       true};
inline const ResourceType k_volume_type{"v1", "PersistentVolume", "persistentvolumes", false};

/// Claims and volumes, and also the Namespaces and CRDs that an object owns.
using Volumes = std::vector<ObjectRef>;

/// Whether the group is one that kube-apiserver itself serves.
[[nodiscard]] bool is_built_in(const std::string& api_version);

/// What Kubernetes would delete with the object: the object itself if it is a claim or a volume,
/// the claims in a Namespace, and the claims, volumes, Namespaces and CRDs that the object owns
/// through any chain of `ownerReferences`. A Pod's ephemeral volumes are left out. It watches, and
/// is never absent.
[[nodiscard]] Observed<Volumes> volumes_on_member(View& view, const Site& member,
                                                  const Object& object);
/// The same from the manifest alone. Nothing for a kind that may own claims which it does not name.
[[nodiscard]] std::optional<Volumes> volumes_by_kind(const Object& manifest);

/// The claims that the CRD's propagated or deleted objects own. None for any other kind.
[[nodiscard]] Observed<Volumes> claims_to_collect(View& view, const Site& member,
                                                  const Object& crd);

/// The claims that a StatefulSet has made and that outlive it, also for the StatefulSets of a
/// custom resource. Without a way into the member they follow from the replicas. Never absent.
[[nodiscard]] Observed<Volumes> retained_claims(View& view, const std::optional<Site>& member,
                                                const Object& object);

}  // namespace core::removal
