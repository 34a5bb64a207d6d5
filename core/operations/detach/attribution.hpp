#pragma once

#include <vector>

#include "core/operations/detach/state.hpp"

// Decides whether an agent or a ServiceAccount on the member belongs to this control plane.
// karmadactl and karmada-agent do not record which control plane an object is for, and the name
// proves nothing, since another control plane may use the same cluster name.
namespace core {

enum class Attribution {
  ours,
  other_attachment,  ///< Its attachments annotation lists only other attachments.
  unproven,
};

/// Returns an attribution for each of `agents`, in order. All of them must be agents for this
/// cluster name.
[[nodiscard]] std::vector<Attribution> attribute_agents(View& view, Plan& plan,
                                                        const DetachState& state,
                                                        const std::vector<Agent>& agents);

/// Whether this control plane uses the member's ServiceAccount that is named after the cluster
/// (`karmada-NAME`).
[[nodiscard]] bool uses_named_accounts(View& view, Plan& plan, const DetachState& state);

}  // namespace core
