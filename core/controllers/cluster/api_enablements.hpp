#pragma once

#include "core/api/settings.hpp"
#include "core/controllers/cluster/health.hpp"
#include "core/engine/cache/view.hpp"
#include "core/engine/plan/plan.hpp"

namespace core {

/// Brings `apiEnablements` and the condition `CompleteAPIEnablements` in a Cluster's status up to
/// what the member's discovery shows. `discovery` has been answered, if only with an error.
///
/// A new API is listed at once. One that discovery omits stays listed, with the condition False,
/// because a server that is starting or stopping omits APIs without any error. It is dropped only
/// when, for the whole failure threshold, the member has been healthy, discovery has reported no
/// failure for it, and a direct GET has said 404: of its APIService if the whole group version is
/// missing, and otherwise of the resource.
void update_apis(View& view, Plan& plan, const Site& member, const MemberHealth& health,
                 const Observed<const kubeio::Discovery*>& discovery, const Settings& settings,
                 Json& status);

}  // namespace core
