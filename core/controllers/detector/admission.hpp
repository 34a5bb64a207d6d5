#pragma once

#include <string>
#include <vector>

#include "core/api/aliases.hpp"

// Validates and defaults a PropagationPolicy or ClusterPropagationPolicy, as Karmada's CRD schemas
// and karmada-webhook do. A control plane that musterctl runs may have neither.
namespace core {

/// The reasons for which Karmada would reject the policy. Empty if the policy is valid.
[[nodiscard]] std::vector<std::string> validate_policy(const Object& policy);

/// Returns the policy with its permanent ID label, its finalizer and its defaults filled in, as
/// Karmada's mutating webhook would store it. The policy must be valid.
[[nodiscard]] Object with_policy_defaults(const Object& policy);

}  // namespace core
