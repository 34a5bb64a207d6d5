#pragma once

#include <string>
#include <vector>

#include "core/engine/plan/plan.hpp"

// The interface through which the driver reports progress to the terminal, the log and the metrics.
namespace core {

/// Receives the driver's activity as it happens. `task` is the name of a job, or the object that a
/// controller is reconciling.
class Progress {
 public:
  Progress() = default;
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  virtual ~Progress() = default;

  virtual void jobs_queued(std::size_t /*count*/) {}
  virtual void job_ended(const std::string& /*task*/, bool /*succeeded*/) {}
  virtual void phase_started(const std::string& /*task*/, const std::string& /*title*/) {}
  virtual void phase_ended(const std::string& /*task*/, bool /*succeeded*/) {}
  virtual void step_done(const std::string& /*task*/, const Step& /*step*/) {}
  /// A write has failed and will be retried. It is not called for a conflict or a missing object.
  virtual void step_failed(const std::string& /*task*/, const Step& /*step*/,
                           const Error& /*error*/) {}
  /// Called for the result of every step that was sent, whether or not a failure is retried.
  virtual void write_finished(const Step& /*step*/, bool /*succeeded*/) {}
  /// Called when a task has been waiting for a second, and again whenever its waits change.
  virtual void waiting(const std::string& /*task*/, const std::vector<Error>& /*waits*/) {}
  virtual void noted(const std::string& /*task*/, const Note& /*note*/) {}
};

}  // namespace core
