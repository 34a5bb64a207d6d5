#pragma once

#include "core/operations/promote/survey.hpp"

// Keeps Karmada from reverting the replicas that a member's HorizontalPodAutoscaler sets.
namespace core {

/// Why Karmada would revert the changes of the object's autoscaler, or an empty string.
[[nodiscard]] std::string why_autoscaling_is_reverted(Survey& survey, const ResourceType& type,
                                                      const Object& live);

/// Labels the template of an autoscaled Deployment, so that the member keeps its replicas.
void retain_autoscaled_replicas(Survey& survey, PromotedObject& object);

}  // namespace core
