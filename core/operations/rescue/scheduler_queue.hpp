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

/// Gets the binding out of karmada-scheduler's queue: changes the message of the member's eviction
/// task, and waits up to 15 s until the scheduler has observed that generation. The queue holds
/// each binding once. The plan is settled at once if no scheduler holds the Lease, or there is no
/// task.
[[nodiscard]] Plan await_scheduler_queue(View& view, const Binding& binding,
                                         const std::string& member);

}  // namespace core
