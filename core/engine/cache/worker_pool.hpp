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

namespace core {

/// Runs calls in two worker processes, and keeps each result for as long as a decision reads it.
///
/// Every call starts in the first worker. One that outlasts that worker's short limit starts again
/// in the second, so that slow calls wait for each other and quick ones do not wait for them.
/// Under a virtual clock no time passes during a call, so there the caller waits for its result.
class WorkerPool {
 public:
  explicit WorkerPool(kubeio::Loop& loop);

  /// Null until the result is there, which wakes the reader.
  [[nodiscard]] const Result<Json>* result(Reader& reader, WorkerCall call);
  /// Drops the results that nobody reads, and repeats the calls that failed by no fault of theirs.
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
    Duration used{};  ///< The queue that has used the least goes next.
  };
  struct Worker {
    Duration limit;
    std::map<std::string, Queue> queues;
    Duration least_used{};  ///< Where a new queue starts.
    bool is_busy = false;
    Entries::iterator position;  ///< Of the call that it runs, while it is busy.
    Time call_started;
    Time retires_at;
    std::unique_ptr<kubeio::WorkerProcess> process;
    kubeio::Pending polling;  // After the process, whose descriptor it must not outlive.
    kubeio::Pending timer;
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
