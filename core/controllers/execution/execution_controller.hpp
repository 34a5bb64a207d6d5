#pragma once

#include <optional>

#include "core/api/settings.hpp"
#include "core/engine/cache/view.hpp"
#include "core/engine/plan/plan.hpp"

// Applies each Work to its member cluster and writes the Work's status. The counterparts are
// Karmada's execution controller and work status controller.
namespace core {

/// Applies the Work to its member, or deletes the member objects of a terminating Work, while the
/// cluster is Ready. Also writes the Work's status.
///
/// An agent passes its own pull member as `own_member`. The control plane passes `nullopt`, and
/// handles the push members.
[[nodiscard]] Plan reconcile_work(View& view, const ObjectRef& ref,
                                  const std::optional<Endpoint>& own_member, const Guards& guards);

}  // namespace core
