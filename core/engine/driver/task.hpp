#pragma once

#include <cstdint>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "core/engine/cache/cache.hpp"
#include "core/engine/driver/backlog.hpp"
#include "core/engine/driver/write_queue.hpp"
#include "core/engine/plan/plan.hpp"
#include "core/engine/plan/progress.hpp"

// The reconcile loop of one job or one object. It does the work of client-go's rate-limited
// workqueue for a single key.
namespace core {

/// The state that all tasks of a driver share.
struct Runtime {
  Runtime(kubeio::Loop& the_loop, kubeio::Connector connector, Progress& the_progress)
      : loop(the_loop),
        progress(the_progress),
        cache(loop, std::move(connector)),
        write_queue(cache),
        backlog(loop) {}

  kubeio::Loop& loop;
  Progress& progress;
  Cache cache;
  WriteQueue write_queue;
  Backlog backlog;
  /// The number of tasks that have a reconcile queued, a write in flight or a read pending.
  int busy = 0;
  std::uint64_t internal_errors = 0;
  std::function<void(Controller)> start_controller;
};

/// Calls a reconcile function, sends the plan's steps, and reconciles again when they have
/// finished. Any number of changes between two reconciles cause only one more reconcile, as in a
/// workqueue. By default a task never ends, and retries whatever fails.
class Task : public Subscriber {
 public:
  Task(Runtime& runtime, WriteQueue::Priority priority);
  ~Task() override;

  void wake() override;
  /// Like `wake`, but the task does not wait in the backlog.
  void wake_first();

  /// What keeps the task from finishing: its failures, its waits, and its failing or pending
  /// writes.
  [[nodiscard]] std::vector<Error> blockers() const;

 protected:
  [[nodiscard]] virtual std::string name() const = 0;
  [[nodiscard]] virtual Plan reconcile(View& view) = 0;
  /// Called when no read is pending and the plan either has failures or is settled.
  virtual void on_end(const Plan& /*plan*/) {}
  /// Called when writes were rejected with a permanent error. Returns whether to keep retrying.
  [[nodiscard]] virtual bool on_refusal(const std::vector<Error>& /*errors*/) { return true; }
  virtual void on_attempt(const Step& /*step*/) {}
  virtual void on_done(const Step& /*step*/) {}
  virtual void on_note(const Note& /*note*/) {}

  void note(const Note& note);
  /// Cancels the task's writes, timers and subscriptions. The task is idle until `wake` is called.
  void halt();

  /// How many entries at the front of `blockers()` are the last plan's failures.
  [[nodiscard]] std::size_t failure_count() const;

  Runtime& m_runtime;

 private:
  /// The state that a task needs only while it writes or waits, or after it has emitted a note or
  /// an Event. It is allocated on demand, because most tasks are idle.
  struct Activity {
    std::vector<Error> failures;  ///< The failures of the last plan.
    std::vector<Error> waits;
    /// The notes and the names of the Events that were already emitted.
    std::set<std::string> emitted;
    /// The optional steps that failed and are not retried.
    std::set<std::string> given_up;

    /// A hash of the last batch of steps, to detect that a batch is repeated.
    std::size_t last_steps = 0;
    int repeats = 0;
    Time answered;
    std::vector<Error> write_errors;
    std::vector<Error> refusals;
    std::string reported;

    std::vector<Step> sent;
    /// One handle for each step in `sent`. A handle is null once its write has finished.
    std::vector<kubeio::CancelHandle> writes;
    std::size_t writes_in_flight = 0;
    kubeio::CancelHandle retry;
    kubeio::CancelHandle report;
  };

  [[nodiscard]] Activity& activity();
  [[nodiscard]] bool is_writing() const { return m_activity && m_activity->writes_in_flight > 0; }
  void queue(bool may_wait);
  void drop_deferred_writes();
  void act_on(Plan& plan);
  void process();
  [[nodiscard]] Plan make_plan();
  [[nodiscard]] bool is_backing_off(const std::vector<Step>& steps);
  void send(std::vector<Step> steps, bool are_events);
  void receive(std::size_t index, bool is_event, const Result<std::optional<Object>>& result);
  void on_success(const Step& step, bool is_event, const std::optional<Object>& response);
  void on_failure(const Step& step, bool is_event, const Error& error);
  void report_waits();
  void update_busy();

  WriteQueue::Priority m_priority;
  bool m_busy = false;
  bool m_is_in_backlog = false;  ///< Describes `m_queued`, if that is set.
  /// The earliest time for the next reconcile. After a slow reconcile the task pauses for as long
  /// as that reconcile took, so that other tasks can run.
  Time m_not_before;
  kubeio::CancelHandle m_queued;
  kubeio::CancelHandle m_requeue_timer;
  std::unique_ptr<Activity> m_activity;
};

}  // namespace core
