#pragma once

#include <string>

// How the simulation's checks report a failure.
namespace simulation {

/// A rule that the simulation checks. The values 1 to 9 are the guarantees with those numbers in
/// docs/outages.md.
enum class Guarantee {
  convergence,
  failover_off,
  unknown_is_not_absent,
  destination,
  make_before_break,
  reassessed_on_recovery,
  nothing_left_behind,
  pause,
  only_managed_objects,
  recorded_reason,
  data,
  wholeness,
  finished_jobs,
};

struct Violation {
  Guarantee guarantee = Guarantee::convergence;
  std::string what;
};

}  // namespace simulation
