#pragma once

#include "core/engine/driver/driver.hpp"
#include "core/operations/detach/state.hpp"

namespace core {

/// Carries out what a survey has found, within this time from its start.
///
/// The order is what makes a rerun safe. Workloads go first, while there are credentials to remove
/// them with. The credentials go next, during the five seconds that the execution namespace takes,
/// and so before the Cluster that says where they are.
[[nodiscard]] Job detach_job(const Departure& departure, Duration time);

/// Only its first part, up to the Cluster's deletion. Of several members that keep their workloads,
/// none may go before all have done this, or its replicas would be moved onto the others.
[[nodiscard]] Job keeping_job(const Departure& departure, Duration time);

}  // namespace core
