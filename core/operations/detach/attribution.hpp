#pragma once

#include <vector>

#include "core/operations/detach/state.hpp"

// Whether an agent or an account on the member belongs to this control plane. Karmada's own tools
// record nothing, and a name alone proves nothing: another control plane may use the same one.
namespace core {

enum class Attribution {
  ours,
  anothers,  ///< It records another attachment.
  unproven,
};

/// One for each of these agents, which all have the cluster's name.
[[nodiscard]] std::vector<Attribution> attribute_agents(View& view, Plan& plan,
                                                        const Departure& departure,
                                                        const std::vector<Agent>& agents);

/// Whether the accounts that are named after the cluster are the ones that this control plane uses.
[[nodiscard]] bool uses_named_accounts(View& view, Plan& plan, const Departure& departure);

}  // namespace core
