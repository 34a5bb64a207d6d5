#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/engine/cache/view.hpp"

// What would be lost with a namespace or a CRD, since Kubernetes deletes all that they hold.
namespace core {

struct Item {
  ResourceType type;
  Object object;
};

struct Search {
  std::vector<Item> found;
  std::optional<Unknown> gap;  ///< Why there may be more.
};

/// Whether the object is a Namespace or a CRD.
[[nodiscard]] bool is_container(const Object& object);

/// The objects of any type, in any namespace, that have these labels.
[[nodiscard]] Search search_by_label(View& view, const Site& site, const std::string& selector);

/// The metadata of everything in the namespace, or with an empty name in all of them. Unknown
/// unless every API has answered.
[[nodiscard]] Observed<std::vector<Item>> contents_of(View& view, const Site& site,
                                                      const std::string& ns);

/// Says whether an object is to be deleted in any case.
using IsGoing = std::function<bool(const Object&)>;

/// What else would go with the object: nothing, unless it is a Namespace or a CRD. What Kubernetes
/// makes by itself, or for other objects of the namespace, does not count.
[[nodiscard]] Observed<std::vector<std::string>> lost_with(View& view, const Site& site,
                                                           const Object& container,
                                                           const IsGoing& is_going);

/// The same, where only the Works of `cluster` delete anything. An object is lost if its Work
/// preserves it, or if it has no Work here, as one from another control plane. `works` says how the
/// Works are read.
[[nodiscard]] Observed<std::vector<std::string>> lost_beyond_works(View& view, const Site& site,
                                                                   const Object& container,
                                                                   const std::string& cluster,
                                                                   Keep works);

}  // namespace core
