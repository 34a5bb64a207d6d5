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
inline constexpr const char* k_gate_closed = "GateClosed";

/// Whether a write failed because the object was changed, created or deleted after it was read.
[[nodiscard]] bool is_stale(const Error& error);

/// Sends writes, and stores each result in the cache before reporting it to the task.
///
/// Only a limited number of writes are in flight to one endpoint. The others wait here and not in
/// the HTTP client, so that leadership is checked just before each write is sent, and so that a
/// Lease renewal can skip the queue.
class Outbox {
 public:
  /// `gated` writes are queued, and are sent only while this process is the leader. `ordinary`
  /// writes are queued and always sent. `urgent` writes skip the queue.
  enum class Lane { gated, ordinary, urgent };
  using Done = std::function<void(Result<std::optional<Object>>)>;

  explicit Outbox(Cache& cache) : m_cache(cache) {}

  [[nodiscard]] kubeio::Pending send(const Step& step, Lane lane, Done done);
  [[nodiscard]] bool is_open() const { return !gate || gate(); }

  /// Returns whether this process is the leader. If it is not set, every write is allowed.
  std::function<bool()> gate;

 private:
  struct Parcel;
  struct Entry {
    Time since;
    std::weak_ptr<Parcel> parcel;
  };
  using Line = std::deque<Entry>;
  struct Queue {
    /// The list from which to send the next write, or null if no write may be sent now.
    [[nodiscard]] Line* next(Time now);

    Line waiting;
    Line reports;
    int sending = 0;
    int reporting = 0;  ///< How many of the writes in flight are status updates.
    kubeio::Pending pump;
  };

  void pump(Queue& queue);
  void dispatch(Parcel& parcel);
  void read_back(Parcel& parcel, Error error);

  Cache& m_cache;
  std::map<Site, Queue> m_queues;
};

}  // namespace core
