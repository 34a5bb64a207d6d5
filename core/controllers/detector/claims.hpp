#pragma once

#include <string>

#include "core/api/binding.hpp"
#include "core/engine/cache/view.hpp"

// Decides which propagation policy claims a resource template, as Karmada's detector does
// (pkg/detector). A claim is the labels and annotations that name the policy on the template and on
// its binding.
namespace core {

/// Sets the object's claim to name `policy`, or removes the claim if `policy` is null.
void set_claim(Json& object, const Object* policy);

/// Whether the policy would select the template if the template were read in `api_version`.
[[nodiscard]] bool selects_in_version(const Object& policy, const Object& resource_template,
                                      const std::string& api_version);

/// Whether objects of this type can be propagated. Karmada's own APIs, Events and Leases cannot.
[[nodiscard]] bool is_propagated_type(const ResourceType& type);
/// Whether objects in this namespace can be propagated. Those in `kube-*` and in Karmada's own
/// namespaces cannot.
[[nodiscard]] bool is_propagated_namespace(const std::string& ns);

/// The policy that has claimed the template and still selects it, or else the best policy to claim
/// the template. Absent if there is neither. An invalid policy keeps the templates that it has
/// claimed, but claims no new ones.
[[nodiscard]] Observed<Object> policy_for(View& view, const Object& resource_template);

}  // namespace core
