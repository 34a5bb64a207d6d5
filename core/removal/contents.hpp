#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/engine/cache/view.hpp"

// Finds the objects that would be lost if a Namespace or a CRD were deleted. Kubernetes deletes
// everything in a Namespace, and every custom resource of a CRD.
namespace core {

/// An object with the type under which it was listed.
struct TypedObject {
  ResourceType type;
  Object object;
};

/// The result of listing many types, some of which may have failed.
struct SearchResult {
  std::vector<TypedObject> found;
  std::optional<Unknown> incomplete;  ///< Set if `found` may be incomplete, and says why.
};

/// Whether the object is a Namespace or a CRD.
[[nodiscard]] bool is_container(const Object& object);

/// The objects of any type, in any namespace, that have these labels.
[[nodiscard]] SearchResult search_by_label(View& view, const Endpoint& endpoint,
                                           const std::string& selector);

/// The metadata of every object in the namespace, or in all namespaces if `ns` is empty. The result
/// is unknown unless every API could be listed.
[[nodiscard]] Required<std::vector<TypedObject>> contents_of(View& view, const Endpoint& endpoint,
                                                             const std::string& ns);

/// Says whether the caller is going to delete an object anyway.
using WillBeDeleted = std::function<bool(const Object&)>;

/// Describes the objects that would be deleted along with `container`. The list is empty unless
/// `container` is a Namespace or a CRD. It leaves out the objects for which `will_be_deleted` is
/// true, those that Kubernetes creates by itself in a namespace, and those whose owners are in the
/// same namespace.
[[nodiscard]] Required<std::vector<std::string>> lost_with(View& view, const Endpoint& endpoint,
                                                           const Object& container,
                                                           const WillBeDeleted& will_be_deleted);

/// Like `lost_with`, where the objects that are deleted anyway are those of the Works of `cluster`.
/// An object counts as lost if its Work preserves it, or if it has no Work on this control plane
/// (another control plane may have propagated it). `works` says how the Works are read.
[[nodiscard]] Required<std::vector<std::string>> lost_beyond_works(View& view,
                                                                   const Endpoint& endpoint,
                                                                   const Object& container,
                                                                   const std::string& cluster,
                                                                   ReadMode works);

}  // namespace core
