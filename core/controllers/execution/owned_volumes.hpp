#pragma once

#include "core/api/work.hpp"
#include "core/engine/cache/view.hpp"
#include "core/engine/plan/plan.hpp"

namespace core {

/// For the agent, since the control plane may have no way into a pull member: keeps the Work's
/// `OwnsVolumes` condition true to the member. `plan` is all else that is to be done for the Work,
/// and a status that it writes carries the condition.
[[nodiscard]] Plan report_owned_volumes(View& view, const Site& member, const Work& work,
                                        Plan plan);

}  // namespace core
