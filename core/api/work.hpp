#pragma once

#include <string>
#include <vector>

#include "core/api/aliases.hpp"

namespace core {

/// On a member's object: the Work that it came from.
inline constexpr const char* k_work_name_annotation = "work.karmada.io/name";
inline constexpr const char* k_work_namespace_annotation = "work.karmada.io/namespace";

/// On a suspended copy of a Work that keeps its object on record while it is made again: its name.
inline constexpr const char* k_stand_in_annotation = "musterctl.karmada.io/stands-in-for";

/// On a manifest, and then on the object that its Work preserves: a detach has kept the object
/// only because it could not be checked.
inline constexpr const char* k_unchecked_label_prefix = "unchecked.musterctl.karmada.io/";

/// On a Work: the UIDs of its objects from which the member's admission removes Karmada's label.
inline constexpr const char* k_unlabelled_annotation = "musterctl.karmada.io/unlabelled-objects";

/// On a Work, until the next binding writes it.
inline constexpr const char* k_saved_binding_annotation = "musterctl.karmada.io/saved-binding";

struct Work {
  Object object;
  std::vector<Object> manifests;
  bool preserve = false;  ///< `preserveResourcesOnDeletion`.
  bool suspended = false;
};

[[nodiscard]] Work read_work(const Object& object);

[[nodiscard]] bool is_recorded_as_unlabelled(const Object& object, const Work& work);
/// Whether this object on a member is Karmada's, and came from this Work.
[[nodiscard]] bool is_managed_by(const Object& object, const Work& work);

/// "Deployment shop/web", for an object whose resource type is not at hand.
[[nodiscard]] std::string describe_manifest(const Object& manifest);

}  // namespace core
