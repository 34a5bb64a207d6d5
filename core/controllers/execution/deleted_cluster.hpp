#pragma once

#include "core/api/cluster.hpp"
#include "core/api/work.hpp"
#include "core/engine/cache/view.hpp"
#include "core/engine/plan/plan.hpp"

namespace core {

/// Finishes a terminating Work of a terminating Cluster. Unless a detach of ours has judged the
/// Work, an object that holds data stays on the member, and an Event names it.
[[nodiscard]] Plan finish_work_of_deleted_cluster(View& view, const Site& member, Work work,
                                                  const Cluster& cluster);

}  // namespace core
