#pragma once

#include "core/api/settings.hpp"
#include "core/controllers/cluster/health.hpp"
#include "core/engine/cache/view.hpp"
#include "core/engine/plan/plan.hpp"

// Maintains the list of a member's APIs in its Cluster's status. This is a part of Karmada's
// cluster status controller.
namespace core {

/// Updates `apiEnablements` and the `CompleteAPIEnablements` condition in `status` from the
/// member's discovery. `discovery` may have failed. Throws if it is still pending.
///
/// A new API is listed at once. An API that discovery omits stays listed, and the condition becomes
/// False, because an API server that is starting or stopping omits APIs without any error. The API
/// is removed only when all of this has held for the whole failure threshold:
/// - the member is healthy;
/// - discovery reports no failure for the API's group version;
/// - a direct GET returns 404. The GET is for the APIService if the whole group version is missing,
///   and otherwise for the resource.
void update_apis(View& view, Plan& plan, const Endpoint& member, const MemberHealth& health,
                 const Observed<const kubeio::Discovery*>& discovery, const Settings& settings,
                 Json& status);

}  // namespace core
