#pragma once

#include <string>
#include <vector>

#include "core/api/aliases.hpp"

// What Karmada's CRDs and webhook do to a propagation policy, for a control plane without them.
namespace core {

/// Why the policy would be refused. Empty if it is valid.
[[nodiscard]] std::vector<std::string> policy_problems(const Object& policy);

/// A valid policy with its permanent ID, its finalizer and its defaults.
[[nodiscard]] Object admitted(const Object& policy);

}  // namespace core
