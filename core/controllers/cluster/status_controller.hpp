#pragma once

#include "core/api/cluster.hpp"
#include "core/api/settings.hpp"
#include "core/engine/cache/view.hpp"
#include "core/engine/plan/plan.hpp"

namespace core {

/// Keeps the Cluster's status true to the member: Ready, its version, its APIs and its summaries.
/// `member` is unknown where there are no usable credentials, which is a status too.
[[nodiscard]] Plan decide_cluster_status(View& view, const Cluster& cluster,
                                         const Observed<Site>& member, const Settings& settings);

/// For a pull member: sets Ready to Unknown once its agent has shown no sign of life for the grace
/// period. A core that has just started, or has been cut off, allows the whole period afresh.
[[nodiscard]] Plan decide_agent_silence(View& view, const Cluster& cluster,
                                        const Settings& settings);

}  // namespace core
