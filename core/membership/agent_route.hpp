#pragma once

#include <optional>
#include <string>

#include "core/engine/cache/view.hpp"

// Chooses the address at which an agent reaches the control plane, when no bootstrap token names
// one.
namespace core {

/// The control plane's address and CA for an agent's kubeconfig. The address is `endpoint`, if that
/// is given. Otherwise it is the caller's, unless only `cluster-info` has one that a member can
/// use. Adds a warning to the plan if neither has.
std::optional<Connection> choose_agent_route(View& view, Plan& plan, const Connection& caller,
                                             const std::string& endpoint);

}  // namespace core
