#pragma once

#include <string>

// How the simulation's checks report a failure.
namespace simulation {

/// A rule that the simulation checks. The values 1 to 9 are the guarantees with those numbers in
/// docs/outages.md.
enum class Promise {
  convergence,
  failover_off,
  unknown_is_not_absent,
  destination,
  make_before_break,
  judged_afresh,
  nothing_dangles,
  pause,
  only_ours,
  recorded_reason,
  data,
  wholeness,
  finished_jobs,
};

struct Violation {
  Promise promise = Promise::convergence;
  std::string what;
};

}  // namespace simulation
