#pragma once

#include <utility>

#include "core/engine/cache/subscriber.hpp"
#include "kubeio/meta/api.hpp"

// The base class of `Informer` and `Polled`, through which the cache restarts them and drops the
// unused ones.
namespace core {

/// Data that is read from one API server and cached.
class Source {
 public:
  Source() = default;
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;
  virtual ~Source() = default;

  /// Invalidates the cached data and starts reading from `api`.
  virtual void start(kubeio::Api& api) = 0;
  virtual void wake_all() = 0;

  /// Returns true if the source has had no subscriber since the previous call, and so can be
  /// dropped.
  [[nodiscard]] bool sweep() { return !std::exchange(m_is_used, drop_unused()); }

 protected:
  void mark_used() { m_is_used = true; }
  void add_subscriber(Subscriber& subscriber, Topic& topic) {
    mark_used();
    subscriber.subscribe(topic);
  }
  /// Drops the topics that have no subscribers. Returns whether any subscriber is left.
  virtual bool drop_unused() = 0;

 private:
  bool m_is_used = false;
};

}  // namespace core
