#pragma once

#include <optional>

#include "core/controllers/placement/failover.hpp"
#include "core/operations/rescue/classify.hpp"
#include "core/removal/assessor.hpp"

// Decides whether a member that a binding has left, or is leaving, should be put back in the
// binding's targets, and plans that write.
namespace core {

/// Returns a `removal::Assessor` for the member that treats each object that `rescue` would put
/// back as staying.
[[nodiscard]] removal::Assessor rescue_assessor(View& view, const Fleet& fleet,
                                                const Cluster& member);

/// The binding's eviction from the member, with the earlier targets that Karmada does not store. If
/// the task has ended, its replicas come from `work`, the binding's Work for the member. Returns
/// nothing if the policy no longer selects the member.
[[nodiscard]] std::optional<Eviction> reconstruct_eviction(View& view, const BindingState& state,
                                                           const Cluster& member,
                                                           const Object& work);

/// Decides by the binding's own placement, without regard to any parent that depends on it. `work`
/// is the binding's Work for the member, if there is one.
[[nodiscard]] Required<RescueDecision> classify_binding(
    View& view, const Fleet& fleet, const Cluster& member, const Binding& binding,
    const std::optional<Object>& work, const RescueOptions& options, removal::Assessor& assessor);

/// Decides for a dependency whose parent is not put back on the member. `parent` is the decision
/// for that parent. The dependency is held unless both it and the parent may be deleted.
[[nodiscard]] Required<RescueDecision> hold_or_release_dependency(View& view, const Cluster& member,
                                                                  const Binding& binding,
                                                                  RescueDecision parent,
                                                                  removal::Assessor& assessor);

}  // namespace core
