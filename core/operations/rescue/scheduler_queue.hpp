#pragma once

#include <string>

#include "core/api/binding.hpp"
#include "core/engine/cache/view.hpp"
#include "core/engine/plan/plan.hpp"

// Under karmada-scheduler, putting a member back in a binding can take two writes: the affinity
// name in the status, and then the spec. If the scheduler handles the binding between the two, it
// patches the replacement's affinity name back with no precondition, possibly after the second
// write. It then moves the workload off the member with no eviction task. An uncordon or the
// removal of a taint makes that likely, since either puts the member's bindings in the scheduler's
// queue.
namespace core {

/// Plans the first of those writes, which puts `affinity` in the binding's status. `member` is the
/// cluster whose eviction is being cancelled.
[[nodiscard]] Plan restore_affinity_name(View& view, const Binding& binding,
                                         const std::string& member, const std::string& affinity,
                                         const std::string& reason);

}  // namespace core
