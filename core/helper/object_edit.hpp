#pragma once

#include <string>
#include <vector>

#include "core/api/binding.hpp"
#include "core/engine/plan/plan.hpp"

// Edits to a copy of an object. Like Karmada, they leave out a field rather than store it empty.
namespace core {

/// Removes the key for a null, false, 0, an empty string or an empty list.
void set_field(Json& object, const std::string& key, Json value);
/// An empty value removes it.
void set_label(Json& object, const std::string& key, const std::string& value);
void set_annotation(Json& object, const std::string& key, const std::string& value);
void set_finalizer(Json& object, const std::string& finalizer, bool present);

[[nodiscard]] Json targets_json(const std::vector<Target>& targets);

/// An annotation that holds a JSON object. One that is missing or damaged reads as empty.
[[nodiscard]] Json annotation_json(const Object& object, const std::string& key);
/// An empty object removes it.
void set_annotation_json(Json& object, const std::string& key, const Json& value);

/// A plan that stores the edited copy on the control plane, or an empty one if nothing differs.
[[nodiscard]] Plan save(const ResourceType& type, const Object& seen, const Json& edited,
                        std::string reason, std::string subresource = "");

}  // namespace core
