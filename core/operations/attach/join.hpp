#pragma once

#include "core/engine/driver/driver.hpp"
#include "core/membership/cluster_registration.hpp"

namespace core {

/// How long each step before the Cluster may take.
[[nodiscard]] Duration join_patience(Duration wait);

/// Attaches a push member. With a `wait` of zero it ends once the Cluster exists, and otherwise
/// when that is Ready. The control plane and the member must be connected.
[[nodiscard]] Job join_job(const Enrolment& enrolment, Time now, Duration wait);

/// Waits for the Cluster to be Ready. While the controller-manager's Lease has no live holder, it
/// does that one's share for this cluster. `hint` says where to look if it never is.
[[nodiscard]] Plan await_ready(View& view, const std::string& name, const Hint& hint);

}  // namespace core
