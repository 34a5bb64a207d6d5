#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>

#include "core/engine/cache/cache.hpp"
#include "core/engine/plan/plan.hpp"

namespace core {

/// The reason of the error for a write that was not sent because the gate had closed.
inline constexpr const char* k_gate_closed = "GateClosed";

/// Whether a write failed because the object is no longer as it was read.
[[nodiscard]] bool is_stale(const Error& error);

/// Sends writes, and enters their outcome in the cache before it reports them.
///
/// Only a few are on the wire to one site at a time. The rest wait here and not in the HTTP client,
/// so that the gate is asked just before each leaves, and a Lease's renewal can go ahead of them.
class Outbox {
 public:
  enum class Lane { gated, ordinary, urgent };
  using Done = std::function<void(Result<std::optional<Object>>)>;

  explicit Outbox(Cache& cache) : m_cache(cache) {}

  [[nodiscard]] kubeio::Pending send(const Step& step, Lane lane, Done done);
  [[nodiscard]] bool is_open() const { return !gate || gate(); }

  std::function<bool()> gate;

 private:
  struct Parcel;
  struct Entry {
    Time since;
    std::weak_ptr<Parcel> parcel;
  };
  using Line = std::deque<Entry>;
  struct Queue {
    /// The one whose turn it is, if any.
    [[nodiscard]] Line* next(Time now);

    Line waiting;
    Line reports;
    int sending = 0;
    int reporting = 0;  ///< How many of those being sent are reports.
    kubeio::Pending pump;
  };

  void pump(Queue& queue);
  void dispatch(Parcel& parcel);
  void read_back(Parcel& parcel, Error error);

  Cache& m_cache;
  std::map<Site, Queue> m_queues;
};

}  // namespace core
