#pragma once

#include <string>

namespace simulation {

/// The numbers from 1 to 9 are those of the guarantees in docs/outages.md.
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
