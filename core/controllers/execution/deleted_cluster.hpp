#pragma once

#include "core/api/cluster.hpp"
#include "core/api/work.hpp"
#include "core/engine/cache/view.hpp"
#include "core/engine/plan/plan.hpp"

// Keeps data on a member whose Cluster is deleted directly, and not through `unjoin` or
// `unregister`.
namespace core {

/// `finalize_work` for a terminating Work whose Cluster is terminating too. An object that holds
/// data stays on the member, and an Event names it. That check is skipped for a Work that
/// musterctl's `unjoin` or `unregister` holds, since the command has already checked it.
[[nodiscard]] Plan finalize_work_of_deleted_cluster(View& view, const Endpoint& member, Work work,
                                                    const Cluster& cluster);

}  // namespace core
