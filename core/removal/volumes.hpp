#pragma once

#include <optional>
#include <vector>

#include "core/engine/cache/view.hpp"

// Finds the claims and volumes that belong to an object on a member. Every `object` parameter may
// be a manifest or the member object: only its kind, its name and a StatefulSet's spec are read.
namespace core::removal {

inline const ResourceType k_claim_type{"v1", "PersistentVolumeClaim", "persistentvolumeclaims",
                                       true};
inline const ResourceType k_volume_type{"v1", "PersistentVolume", "persistentvolumes", false};

/// The data that an object owns: claims and volumes, and also Namespaces and CRDs.
using Volumes = std::vector<ObjectRef>;

/// Appends those of `more` that `all` does not have yet.
void add_new(Volumes& all, const Volumes& more);

/// The data that Kubernetes would delete with the object: the object itself if it is a claim or a
/// volume, the claims in it if it is a Namespace, and the claims, volumes, Namespaces and CRDs that
/// it owns through any chain of `ownerReferences`. A Pod's ephemeral volumes are left out. This
/// opens watches on the member.
[[nodiscard]] Required<Volumes> volumes_on_member(View& view, const Endpoint& member,
                                                  const Object& object);
/// Like `volumes_on_member`, from the manifest alone. Returns nothing for a kind that may own
/// claims which its manifest does not name.
[[nodiscard]] std::optional<Volumes> volumes_by_kind(const Object& manifest);

/// The claims owned by those custom resources of the CRD that were propagated or are already
/// deleted. The list is empty if `crd` is any other kind.
[[nodiscard]] Required<Volumes> claims_to_collect(View& view, const Endpoint& member,
                                                  const Object& crd);

/// The claims that a StatefulSet has created and that remain after it is deleted. For a custom
/// resource, those of the StatefulSets that it owns. Without `member`, a StatefulSet's claim names
/// are derived from its replicas, and a custom resource has none.
[[nodiscard]] Required<Volumes> retained_claims(View& view, const std::optional<Endpoint>& member,
                                                const Object& object);

}  // namespace core::removal
