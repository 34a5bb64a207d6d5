#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/removal/references.hpp"
#include "kubeio/meta/selector.hpp"

// Reads which other objects one manifest refers to. This covers more than the resource
// interpreter's dependencies: also routes, Pod selectors and RBAC.
namespace core::removal {

struct NamedObject {
  std::string kind;
  std::string ns;
  std::string name;

  auto operator<=>(const NamedObject&) const = default;
};

struct ManifestReferences {
  Tier tier = Tier::configuration;
  std::vector<NamedObject> uses;
  std::vector<std::pair<std::string, kubeio::Selector>> uses_selected;  ///< By kind and labels.
  std::vector<NamedObject> used_by;  ///< The subjects of a RoleBinding or a ClusterRoleBinding.
  std::vector<NamedObject> fronts;   ///< The objects that it routes to or scales.
  std::optional<kubeio::Selector> pod_selector;
  Json pod_labels;
  bool is_incomplete = false;  ///< The interpreter cannot tell what the object depends on.
};

/// The result is unknown only if the interpreter's configuration could not be read yet, and is
/// never absent.
[[nodiscard]] Observed<ManifestReferences> read_manifest_references(View& view,
                                                                    const Object& manifest);

}  // namespace core::removal
