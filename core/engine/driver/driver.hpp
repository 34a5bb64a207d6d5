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

// Runs the jobs of commands and the controllers on one thread. It corresponds to
// controller-runtime's Manager.
namespace core {

/// A sequence of phases that a command runs. Several jobs can run concurrently.
struct Job {
  std::string name;
  std::vector<Phase> phases;
};

struct Outcome {
  std::vector<Step> steps;  ///< The steps that succeeded, in order.
  std::vector<Note> notes;
  std::vector<Error> errors;  ///< Empty if the job succeeded.
};

/// The reconcile loop behind every command and controller: read, plan, write and repeat.
///
/// A task runs either a job, which ends, or a long-running reconcile function. If a write fails
/// because the cached object was stale (409 or 404), the object is read again and the task is
/// reconciled again. A transient error is retried with backoff. Any other error ends a job, but a
/// long-running task retries it with backoff. A long-running task treats `Plan::failures` as waits.
class Driver {
 public:
  Driver(kubeio::Loop& loop, kubeio::Connector connector, Progress& progress);
  ~Driver();

  void connect(const Endpoint& endpoint, const Connection& connection);

  /// Runs the event loop until every job has ended or a signal arrives, and returns one outcome for
  /// each job. The jobs start in order, and at most `at_once` run at a time.
  [[nodiscard]] std::vector<Outcome> run(std::vector<Job> jobs, std::size_t at_once = SIZE_MAX);
  [[nodiscard]] Outcome run(Job job);

  /// Starts a controller. Its tasks make progress whenever the event loop runs.
  void start(Controller controller);
  /// Starts a long-running task that is not tied to an object, such as leader election.
  void start(const std::string& name, ReconcileFunc reconcile);

  /// Reconciles every object of every controller again from the cache, like an informer resync.
  void resync();

  /// Sets the check that is made before each write of a controller. While it returns false, the
  /// controllers are paused. Jobs and tasks that are not tied to an object are not checked.
  void set_leader_check(std::function<bool()> is_leader);

  /// The result of that check.
  [[nodiscard]] bool is_leader() const;

  /// Calls `read` once, now, with a view of the cache. Do not call it from a reconcile.
  void inspect(const std::function<void(View&)>& read);

  /// Whether every controller's informer has synced or failed, and no task has a reconcile queued,
  /// a write in flight or a read pending.
  [[nodiscard]] bool is_idle() const;
  /// What the long-running tasks are waiting for, including the writes that are failing.
  [[nodiscard]] std::vector<Error> waits() const;
  /// How many reconciles have ended in an exception, such as that of a violated invariant.
  [[nodiscard]] std::uint64_t internal_errors() const;

 private:
  struct State;
  std::unique_ptr<State> m_state;
};

}  // namespace core
