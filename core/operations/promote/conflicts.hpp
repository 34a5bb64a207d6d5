#pragma once

#include "core/operations/promote/survey.hpp"

// Finds what would make Karmada change a promoted object on its member, or propagate the object to
// another member. policies.hpp covers the propagation policies.
namespace core {

/// Labels the template of an autoscaled Deployment so that the member keeps its replicas. Refuses
/// an autoscaled object of another kind, unless a customization has a `Retain` script for the kind.
void protect_autoscaling(Survey& survey, PromotedObject& object);

/// Refuses the object if the control plane has a template that differs, is another member's or
/// cannot take the object over. `choose_policy` must have run.
void check_stored_template(Survey& survey, const PromotedObject& object);

/// Refuses the object if an override would change it, a workload on another member depends on its
/// name, or another template has one of its nodePorts.
void check_side_effects(Survey& survey, const PromotedObject& object);

/// Refuses a member on which the scheduler places nothing new.
void check_schedulable(Survey& survey);

}  // namespace core
