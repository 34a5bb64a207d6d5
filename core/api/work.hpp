#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/api/binding.hpp"

// Karmada's Work as a typed struct, with the annotations that link a Work to its member objects.
// Karmada's counterpart is pkg/apis/work/v1alpha1.
namespace core {

/// These annotations on a member object name the Work that propagated it.
inline constexpr const char* k_work_name_annotation = "work.karmada.io/name";
inline constexpr const char* k_work_namespace_annotation = "work.karmada.io/namespace";

/// Marks a temporary Work, and holds the name of the original Work. While the original is deleted
/// and recreated, the suspended temporary Work keeps track of the member object.
inline constexpr const char* k_temporary_work_annotation = "musterctl.karmada.io/stands-in-for";

/// The prefix of a label which says that a detach kept a member object only because it could not
/// check whether deleting the object was safe. The label is set on the Work's manifest, and from
/// there on the member object that the Work preserves.
inline constexpr const char* k_unchecked_label_prefix = "unchecked.musterctl.karmada.io/";

/// A Work annotation that lists the UIDs of member objects from which the member's admission
/// control removes the `karmada.io/managed` label.
inline constexpr const char* k_unlabelled_annotation = "musterctl.karmada.io/unlabelled-objects";

/// A Work annotation that saves a binding which the garbage collector deleted by mistake (see
/// core/controllers/detector/wrongly_deleted_binding.hpp). It is removed when the template's next
/// binding updates the Work.
inline constexpr const char* k_saved_binding_annotation = "musterctl.karmada.io/saved-binding";

struct Work {
  Object object;
  std::vector<Object> manifests;
  bool preserve = false;  ///< `preserveResourcesOnDeletion`.
  bool suspended = false;
};

[[nodiscard]] Work read_work(const Object& object);

/// A binding's Work has exactly one manifest. A Work that a user created may have none, or several.
[[nodiscard]] std::optional<Object> first_manifest(const Object& work);
/// The template that the first manifest was made from. It is empty if the Work has no manifest.
[[nodiscard]] TemplateRef template_of_work(const Object& work);

[[nodiscard]] bool is_temporary_work(const Object& work);
/// For a temporary Work, the name of the original Work. For any other Work, its own name.
[[nodiscard]] const std::string& original_work_name(const Object& work);

/// Whether the Work's `k_unlabelled_annotation` lists the member object.
[[nodiscard]] bool is_recorded_as_unlabelled(const Object& object, const Work& work);
/// Whether Karmada manages the member object, and this Work propagated it.
[[nodiscard]] bool is_managed_by(const Object& object, const Work& work);

[[nodiscard]] bool is_kind(const Object& manifest, const ResourceType& type);
/// Formats an object for a message, such as "Deployment shop/web", without needing its
/// `ResourceType`.
[[nodiscard]] std::string describe_manifest(const Object& manifest);

}  // namespace core
