#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>

#include "core/engine/cache/cache.hpp"
#include "core/engine/plan/plan.hpp"

// Queues the writes of all tasks, and limits how many are in flight to each API server.
namespace core {

/// The `Error::reason` for a write that was not sent because this process is not the leader.
inline constexpr const char* k_not_leader = "NotLeader";

/// Whether a write failed because the object was changed, created or deleted after it was read.
[[nodiscard]] bool is_stale(const Error& error);

/// Sends writes, and stores each result in the cache before reporting it to the task.
///
/// Only a limited number of writes are in flight to one endpoint. The others wait here and not in
/// the HTTP client, so that leadership is checked just before each write is sent, and so that a
/// Lease renewal can skip the queue.
class WriteQueue {
 public:
  /// `leader_only` writes are queued, and are sent only while this process is the leader. `normal`
  /// writes are queued and always sent. `urgent` writes skip the queue.
  enum class Priority { leader_only, normal, urgent };
  using Done = std::function<void(Result<std::optional<Object>>)>;

  explicit WriteQueue(Cache& cache) : m_cache(cache) {}

  [[nodiscard]] kubeio::CancelHandle send(const Step& step, Priority priority, Done done);
  /// Whether `write`, a result of `send`, is a deferrable step that is still in the queue.
  [[nodiscard]] static bool is_deferred(const kubeio::CancelHandle& write);
  [[nodiscard]] bool may_write() const { return !is_leader || is_leader(); }

  /// Returns whether this process is the leader. If it is not set, every write is allowed.
  std::function<bool()> is_leader;

 private:
  struct PendingWrite;
  struct Entry {
    Time since;
    std::weak_ptr<PendingWrite> pending;
  };
  using Fifo = std::deque<Entry>;
  struct EndpointQueue {
    /// The list from which to send the next write, or null if no write may be sent now.
    [[nodiscard]] Fifo* next(Time now);
    [[nodiscard]] Fifo* next_undeferred(Time now);
    /// Adds `change` to each count of writes in flight that the step belongs to.
    void count(const Step& step, int change);

    Fifo waiting;
    Fifo status_updates;
    Fifo deferred;
    int sending = 0;
    int sending_deferrable = 0;
    int sending_status = 0;  ///< How many of the writes in flight are status updates.
    kubeio::CancelHandle pump;
  };

  void pump(EndpointQueue& queue);
  void dispatch(PendingWrite& pending);
  void read_back(PendingWrite& pending, Error error);

  Cache& m_cache;
  std::map<Endpoint, EndpointQueue> m_queues;
};

}  // namespace core
