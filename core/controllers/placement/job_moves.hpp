#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/engine/cache/view.hpp"
#include "core/scheduler/scheduler.hpp"
#include "kubeio/base/text.hpp"

// Limits where scheduling and failover may move a Job: a finished Job is never started again, and a
// divided Job loses none of its completions.
namespace core {

/// The state of a binding's Job. Every field is false or empty for a binding of any other kind.
struct JobState {
  bool is_finished = false;
  std::vector<std::string> finished_on;  ///< The targets on which the Job has finished.
  bool has_completions = false;          ///< The template sets `spec.completions`.

  [[nodiscard]] bool is_finished_on(const std::string& cluster) const {
    return is_finished || kubeio::contains(finished_on, cluster);
  }
};

/// Reads the Job's state from its template, its binding and its Works.
[[nodiscard]] Required<JobState> read_job_state(View& view, const Binding& binding);

/// The reason why the Job may not move from its current targets to `after`, or `nullopt` if it may.
[[nodiscard]] std::optional<std::string> why_job_cannot_move(
    const JobState& job, const ScheduleRequest& schedule_request,
    const std::vector<TargetCluster>& after);

}  // namespace core
