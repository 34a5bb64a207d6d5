#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "core/engine/plan/plan.hpp"
#include "core/engine/plan/progress.hpp"
#include "kubeio/meta/api.hpp"
#include "kubeio/os/loop.hpp"

namespace core {

/// Stages that run one after another. Several jobs run side by side.
struct Job {
  std::string name;
  std::vector<Stage> stages;
};

struct Outcome {
  std::vector<Step> steps;  ///< Those that were carried out, in order.
  std::vector<Note> notes;
  std::vector<Error> errors;  ///< Empty if it succeeded.
};

/// The loop behind every command and controller: observe, decide, execute, and again.
///
/// A write that fails on a stale read (409, 404) has its object read again, and the decision is
/// made anew. A transient failure is tried again with backoff. Any other failure ends a job, and
/// is tried again with backoff by a standing task. A standing task's `failures` count as waits.
class Driver {
 public:
  Driver(kubeio::Loop& loop, kubeio::Connector connector, Progress& progress);
  ~Driver();

  void connect(const Site& site, const Connection& connection);

  /// Runs the loop until every job has ended, or a signal comes. One outcome for each job.
  /// They start in order, no more than `at_once` at a time.
  [[nodiscard]] std::vector<Outcome> run(std::vector<Job> jobs, std::size_t at_once = SIZE_MAX);
  [[nodiscard]] Outcome run(Job job);

  /// Starts standing tasks, which work whenever the loop runs.
  void start(Controller controller);
  /// One standing task that belongs to no object.
  void start(const std::string& name, Decide decide);

  /// Has every controller's task decide once more, from what has been read already.
  void decide_again();

  /// Is asked before each write of a controller's task; while it says no, those tasks hold still.
  /// Jobs, and standing tasks that belong to no object, are not subject to it.
  void set_gate(std::function<bool()> may_write);

  /// Whether every controller has its objects, and no standing task has a decision or a write due
  /// or an unanswered read.
  [[nodiscard]] bool is_idle() const;
  /// What the standing tasks wait for, and the writes that are failing.
  [[nodiscard]] std::vector<Error> waits() const;

 private:
  struct State;
  std::unique_ptr<State> m_state;
};

}  // namespace core
