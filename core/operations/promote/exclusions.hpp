#pragma once

#include "core/operations/promote/survey.hpp"

// Recognises the objects of a member that must not become resource templates. Karmada reverts every
// change to a propagated object and recreates a deleted one, so the object must have no other
// writer. A template is also a live object of the control plane's API server.
namespace core {

/// Why the object cannot be promoted, or nothing if it can. `is_named` says that the user has
/// given the object's name.
[[nodiscard]] std::optional<SkippedObject> find_exclusion(Survey& survey, const ResourceType& type,
                                                          const Object& live, bool is_named);

}  // namespace core
