#pragma once

#include "core/api/work.hpp"
#include "core/engine/cache/view.hpp"
#include "core/engine/plan/plan.hpp"

// Lets the agent report which PersistentVolumeClaims would be deleted with a Work's member objects.
// The control plane needs that before it deletes an evicted copy, and may be unable to connect to a
// pull member.
namespace core {

/// Returns `plan`, extended to keep the Work's `OwnsVolumes` condition up to date. `plan` is
/// everything else that this reconcile does for the Work. If it already writes the Work's status,
/// the condition is added to that write.
[[nodiscard]] Plan report_owned_volumes(View& view, const Endpoint& member, const Work& work,
                                        Plan plan);

}  // namespace core
