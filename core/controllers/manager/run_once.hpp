#pragma once

#include "core/api/settings.hpp"
#include "core/election/leader_election.hpp"
#include "core/engine/driver/driver.hpp"

namespace core {

struct PassOptions {
  Duration limit;
  /// Ends as soon as there is nothing to do, and gives what is still waited for as notes. For a
  /// copy in memory, in which nothing else will ever happen.
  bool lenient = false;
};

/// Runs the whole core until it has nothing to do and nothing to wait for, and then releases the
/// Leases. It refuses if someone else holds one. Out of time, its errors are what it waits for.
[[nodiscard]] Outcome converge(kubeio::Loop& loop, const kubeio::Connector& connector,
                               const Connection& hub, Progress& progress, const Settings& settings,
                               const ElectionOptions& election, const PassOptions& pass);

}  // namespace core
