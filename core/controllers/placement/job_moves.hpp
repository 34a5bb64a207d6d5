#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/engine/cache/view.hpp"
#include "core/scheduler/scheduler.hpp"

// Where a Job may be moved: a finished one is never started again, and a divided one loses none of
// its completions.
namespace core {

/// Empty for a binding of any other kind.
struct JobState {
  bool is_finished = false;
  std::vector<std::string> finished_on;  ///< The targets whose own copy or part has finished.
  bool has_completions = false;
};

/// Never absent.
[[nodiscard]] Observed<JobState> read_job_state(View& view, const Binding& binding);

/// Why the Job may not go from its current targets to these, if it may not.
[[nodiscard]] std::optional<std::string> objection_to_move(const JobState& job,
                                                           const Demand& demand,
                                                           const std::vector<Target>& after);

}  // namespace core
