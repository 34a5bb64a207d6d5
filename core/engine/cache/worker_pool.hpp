#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "core/engine/cache/subscriber.hpp"
#include "core/engine/cache/worker_call.hpp"
#include "kubeio/os/loop.hpp"
#include "kubeio/os/worker_process.hpp"

namespace kubeio {
class EventLoop;
}

// Runs untrusted code, such as users' Lua scripts, in worker processes, so that it can neither
// block nor crash the controllers.
namespace core {

/// Runs calls in two worker processes, and caches each result for as long as a reconcile reads it.
///
/// Every call starts in the quick worker. A call that exceeds that worker's short CPU limit is
/// restarted in the slow worker, so that slow calls do not delay quick ones. With a virtual clock
/// no time passes during a call, so `result` blocks until the call has finished.
class WorkerPool {
 public:
  explicit WorkerPool(kubeio::Loop& loop);

  /// Returns null while the call is queued or running. `subscriber` is woken when the result is
  /// available.
  [[nodiscard]] const Result<Json>* result(Subscriber& subscriber, WorkerCall call);
  /// Drops the results that have no subscriber, and retries the calls that failed because of the
  /// worker process and not because of the function.
  void sweep();

 private:
  struct Entry {
    WorkerCall call;
    std::optional<Result<Json>> result;
    Topic topic;
  };
  using Entries = std::map<Json, Entry>;
  struct Queue {
    std::deque<Entries::iterator> waiting;
    Duration used{};  ///< The worker time used so far. The queue that has used the least runs next.
  };
  struct Worker {
    Duration limit;
    std::map<std::string, Queue> queues;
    Duration least_used{};  ///< The initial `Queue::used` of a new queue.
    bool is_busy = false;
    Entries::iterator position;  ///< The running call. It is valid only while `is_busy` is set.
    Time call_started;
    Time retires_at;
    std::unique_ptr<kubeio::WorkerProcess> process;
    // Declared after `process`, so that polling stops before the process's descriptor is closed.
    kubeio::CancelHandle polling;
    kubeio::CancelHandle timer;
  };

  void enqueue(Worker& worker, Entries::iterator entry);
  [[nodiscard]] bool take_next(Worker& worker);
  [[nodiscard]] Result<> begin(Worker& worker, const WorkerCall& call);
  void run_next(Worker& worker);
  void poll(Worker& worker);
  void advance(Worker& worker);
  void finish(Worker& worker, Result<Json> outcome);

  kubeio::Loop& m_loop;
  kubeio::EventLoop* m_event_loop;  ///< Null under a virtual clock.
  Entries m_entries;
  Worker m_quick;
  Worker m_slow;
};

}  // namespace core
