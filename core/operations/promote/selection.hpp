#pragma once

#include "core/interpreter/interpreter.hpp"
#include "core/operations/promote/survey.hpp"
#include "core/removal/contents.hpp"

// Finds the objects that the user has asked for on the member, and the objects that a dependency
// refers to.
namespace core {

/// The objects that the request names or selects. A name or a kind that the member does not have
/// is a failure of `Survey::reads`.
[[nodiscard]] std::vector<TypedObject> select_on_member(Survey& survey,
                                                        const std::vector<ObjectRef>& excluded);

/// What `--exclude` names. A reference without a name stands for every object of its kind. A name
/// or a kind that the member does not have is a failure of `Survey::reads`.
[[nodiscard]] std::vector<ObjectRef> resolve_excluded(Survey& survey);

/// With an empty name, whether the whole kind is excluded.
[[nodiscard]] bool is_excluded(const std::vector<ObjectRef>& excluded, const ResourceType& type,
                               const std::string& name);

/// The objects of a member or of the control plane that the dependency names or selects.
[[nodiscard]] std::vector<TypedObject> resolve_dependency(Survey& survey, const Endpoint& endpoint,
                                                          const Dependency& dependency);

}  // namespace core
