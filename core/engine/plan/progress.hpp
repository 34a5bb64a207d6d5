#pragma once

#include <string>
#include <vector>

#include "core/engine/plan/plan.hpp"

namespace core {

/// Hears what the driver does, as it does it. `task` is a job's name, or a controller's object.
class Progress {
 public:
  Progress() = default;
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  virtual ~Progress() = default;

  virtual void jobs_queued(std::size_t /*count*/) {}
  virtual void job_ended(const std::string& /*task*/, bool /*succeeded*/) {}
  virtual void stage_started(const std::string& /*task*/, const std::string& /*title*/) {}
  virtual void stage_ended(const std::string& /*task*/, bool /*succeeded*/) {}
  virtual void step_done(const std::string& /*task*/, const Step& /*step*/) {}
  /// A write has failed, for a reason other than a stale read, and will be tried again.
  virtual void step_failed(const std::string& /*task*/, const Step& /*step*/,
                           const Error& /*error*/) {}
  /// Every answer to a step, whatever is done about a failure.
  virtual void write_answered(const Step& /*step*/, bool /*succeeded*/) {}
  /// What a task has been waiting for, once that has lasted a second; again whenever it changes.
  virtual void waiting(const std::string& /*task*/, const std::vector<Error>& /*waits*/) {}
  virtual void noted(const std::string& /*task*/, const Note& /*note*/) {}
};

}  // namespace core
