#pragma once

#include <functional>
#include <optional>
#include <utility>

#include "core/engine/cache/backoff.hpp"
#include "core/engine/cache/source.hpp"
#include "kubeio/os/loop.hpp"

// Caches responses that cannot be watched: health probes, discovery and access reviews.
namespace core {

/// The latest response to one request, which is repeated when a subscriber asks for that.
template <class T>
class Polled final : public Source {
 public:
  using Fetch = std::function<kubeio::CancelHandle(kubeio::Api&, kubeio::Reply<T>)>;

  Polled(kubeio::Loop& loop, Fetch fetch) : m_loop(loop), m_fetch(std::move(fetch)) {}

  void start(kubeio::Api& api) override {
    m_api = &api;
    response.reset();
    m_failures = 0;
    fetch();
  }

  void wake_all() override {
    m_received.wake();
    m_changed.wake();
  }

  /// Subscribes `subscriber` to changes of the response. If `every` is set, the request is repeated
  /// that long after its last response, and `subscriber` is woken even by an unchanged response so
  /// that it can schedule the next request.
  void read(Subscriber& subscriber, std::optional<Duration> every) {
    add_subscriber(subscriber, every ? m_received : m_changed);
    if (every && response) {
      fetch_by(received_at + *every);
    }
  }

  /// Repeats the request with backoff if the last response was an error.
  void retry() {
    if (response && !*response) {
      fetch_by(received_at + backoff(m_failures + 3, 2s));
    }
  }

  std::optional<Result<T>> response;
  Time received_at;
  Time since;  ///< When the current run of successes, or of failures, began.

 private:
  bool drop_unused() override {
    return m_received.has_subscribers() || m_changed.has_subscribers();
  }

  void fetch_by(Time time) {
    if (!m_request && (!m_timer || time < m_due)) {
      m_due = time;
      m_timer = m_loop.after(time - m_loop.now(), [this] { fetch(); });
    }
  }

  void fetch() {
    m_request = m_fetch(*m_api, [this](Result<T> result) { receive(std::move(result)); });
    m_timer.reset();
  }

  void receive(Result<T> result) {
    if (!response && !result && m_failures++ == 0 && should_retry_once(result.error())) {
      m_timer = m_loop.after(0s, [this] { fetch(); });
      m_request.reset();
      return;
    }
    const bool same = response && *response && result && **response == *result;
    received_at = m_loop.now();
    if (!response || response->has_value() != result.has_value()) {
      since = received_at;
    }
    m_failures = result ? 0 : m_failures + 1;
    response = std::move(result);
    m_received.wake();
    if (!same) {
      m_changed.wake();
    }
    m_request.reset();
  }

  kubeio::Loop& m_loop;
  Fetch m_fetch;
  kubeio::Api* m_api = nullptr;
  int m_failures = 0;
  Time m_due;
  Topic m_received;
  Topic m_changed;
  kubeio::CancelHandle m_request;
  kubeio::CancelHandle m_timer;
};

}  // namespace core
