#pragma once

#include "core/operations/promote/survey.hpp"

// Chooses the policy that propagates a promoted object to its member and to no other. A new policy
// has the name and the spec that karmadactl would give it.
namespace core {

/// Sets the object's `policy`, `follows_parent` and `is_contested`, and adds the object to
/// `Promotion::policies` if it needs a policy. Refuses the object if an existing policy would claim
/// its template and place it otherwise. `may_follow_parent` says that the policy of a workload
/// propagates the object as a dependency.
void choose_policy(Survey& survey, PromotedObject& object, bool may_follow_parent);

/// The stored policy with the selectors of `wanted` that it lacks. It fails if the stored policy
/// does not place objects on the member alone, or needs a change and was not created by `promote`.
[[nodiscard]] Result<Json> extended_policy(const Object& stored, const Object& wanted,
                                           const std::string& member);

}  // namespace core
