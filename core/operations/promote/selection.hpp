#pragma once

#include "core/interpreter/interpreter.hpp"
#include "core/operations/promote/survey.hpp"

// Finds the objects that the user has asked for on the member, and the objects that a dependency
// refers to.
namespace core {

struct TypedObject {
  ResourceType type;
  Object object;
};

/// The objects that the request names or selects. A name or a kind that the member does not have
/// is a failure of `Survey::reads`.
[[nodiscard]] std::vector<TypedObject> select_on_member(Survey& survey);

/// The objects of a member or of the control plane that the dependency names or selects.
[[nodiscard]] std::vector<TypedObject> resolve_dependency(Survey& survey, const Endpoint& endpoint,
                                                          const Dependency& dependency);

}  // namespace core
