#pragma once

#include <optional>
#include <string>

#include "core/api/binding.hpp"
#include "core/engine/cache/view.hpp"

// Which policy a template belongs to.
namespace core {

/// Replaces any claim on the object with the policy's, or with none.
void set_claim(Json& object, const Object* policy);

/// Objects by `describe` of their claimant.
extern const Index k_by_claimant;

/// Whether the policy selects the template as that API version would serve it.
[[nodiscard]] bool selects_in_version(const Object& policy, const Object& resource_template,
                                      const std::string& api_version);

/// Whether objects of the type, and in the namespace, can be propagated at all.
[[nodiscard]] bool is_propagated_type(const ResourceType& type);
[[nodiscard]] bool is_propagated_namespace(const std::string& ns);

/// The policy that has claimed the template and still selects it, or else the one that should
/// claim it. One that is invalid keeps its claims and makes no new ones.
[[nodiscard]] Observed<Object> policy_for(View& view, const Object& resource_template);

}  // namespace core
