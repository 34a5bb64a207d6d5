#pragma once

#include <string>
#include <vector>

#include "core/api/binding.hpp"
#include "core/engine/cache/view.hpp"
#include "core/engine/plan/events.hpp"
#include "core/engine/plan/plan.hpp"

// Edits an object's JSON and turns the edits into a patch. Like Karmada's `omitempty` fields, an
// empty value is left out instead of being stored.
namespace core {

/// Sets the field, or removes it if the value is null, false, 0, an empty string or an empty list.
void set_field(Json& object, const std::string& key, Json value);
/// Sets the label, or removes it if the value is empty. `set_annotation` works the same way.
void set_label(Json& object, const std::string& key, const std::string& value);
void set_annotation(Json& object, const std::string& key, const std::string& value);
/// Removing the last finalizer leaves an empty list.
void set_finalizer(Json& object, const std::string& finalizer, bool present);

[[nodiscard]] Json targets_json(const std::vector<TargetCluster>& targets);

/// Parses an annotation that holds a JSON object. A missing or malformed annotation gives an empty
/// object.
[[nodiscard]] Json annotation_json(const Object& object, const std::string& key);
/// Stores a JSON object in the annotation, or removes the annotation if that object is empty.
void set_annotation_json(Json& object, const std::string& key, const Json& value);

/// Returns a plan that patches the object on the control plane from `seen` to `edited`. The plan is
/// empty if the two are equal.
[[nodiscard]] Plan patch_if_changed(const ResourceType& type, const Object& seen,
                                    const Json& edited, std::string reason,
                                    std::string subresource = "");
[[nodiscard]] Plan patch_if_changed(const Binding& seen, const Json& edited, std::string reason,
                                    std::string subresource = "");
/// Returns a plan that replaces the status of an object on the control plane, unless it differs
/// only in fields that are null.
[[nodiscard]] Plan update_status_if_changed(const ResourceType& type, const Object& seen,
                                            Json status, std::string reason);

/// The step that creates an Event about the binding, for `Plan::events`.
[[nodiscard]] Step binding_event(View& view, const Binding& binding, const Event& event);

/// Adds or removes a Work's finalizer with an update, since an agent's RBAC rules allow it to
/// update its Works, but not to patch them.
[[nodiscard]] Step update_work_finalizer(const Object& work, const char* finalizer, bool present,
                                         std::string reason);

}  // namespace core
