#pragma once

#include <deque>

#include "core/engine/driver/driver.hpp"
#include "core/engine/driver/task.hpp"

// The task that runs a command's `Job`.
namespace core {

/// Runs a job's phases in order, each with its own timeout. If a phase fails, the phases that its
/// `Phase::undo` returns run instead of the remaining ones.
class JobTask final : public Task {
 public:
  JobTask(Runtime& runtime, Job job);

  [[nodiscard]] bool has_ended() const { return !m_phase; }
  /// Returns the job's outcome. A job that has not ended is stopped and reported as interrupted.
  [[nodiscard]] Outcome finish();

 private:
  [[nodiscard]] std::string name() const override { return m_name; }
  [[nodiscard]] Plan reconcile(View& view) override { return m_phase->reconcile(view); }
  void on_end(const Plan& plan) override;
  [[nodiscard]] bool on_refusal(const std::vector<Error>& errors) override;
  void on_attempt(const Step& step) override { m_attempted.push_back(step); }
  void on_done(const Step& step) override { m_outcome.steps.push_back(step); }
  void on_note(const Note& note) override { m_outcome.notes.push_back(note); }

  void start_next();
  void on_timeout();
  void end_phase(const std::vector<Error>& errors);
  /// Ends the phase with these errors, which become notes if the phase is `best_effort`.
  void fail_phase(const std::vector<Error>& errors);

  std::string m_name;
  std::deque<Phase> m_phases;
  std::optional<Phase> m_phase;
  std::vector<Step> m_attempted;
  Outcome m_outcome;
  kubeio::CancelHandle m_deadline;
};

}  // namespace core
