#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/removal/references.hpp"
#include "kubeio/meta/selector.hpp"

// What one manifest says about other objects.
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
  std::vector<NamedObject> used_by;  ///< The ServiceAccounts of a RoleBinding.
  std::vector<NamedObject> fronts;
  std::optional<kubeio::Selector> pod_selector;
  Json pod_labels;
  bool is_incomplete = false;  ///< No rule tells what the object uses.
};

/// Unknown only while the interpreter's customizations are unread, and never absent.
[[nodiscard]] Observed<ManifestReferences> read_manifest_references(View& view,
                                                                    const Object& manifest);

}  // namespace core::removal
