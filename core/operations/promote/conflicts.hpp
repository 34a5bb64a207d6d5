#pragma once

#include "core/operations/promote/survey.hpp"

// Finds what would make Karmada change a promoted object on its member, or propagate the object to
// another member. policies.hpp covers the propagation policies.
namespace core {

/// Refuses the object, and returns false, if the control plane has a template of its name that
/// differs or is another member's.
[[nodiscard]] bool check_stored_template(Survey& survey, const PromotedObject& object);

/// Refuses the object if its stored template may not take it over. `choose_policy` must have run.
void check_conflict_resolution(Survey& survey, const PromotedObject& object);

/// Refuses the object if an override would change it, a workload on another member depends on its
/// name, or another template has one of its nodePorts.
void check_side_effects(Survey& survey, const PromotedObject& object);

/// Refuses a member on which the scheduler places nothing new.
void check_schedulable(Survey& survey);

}  // namespace core
