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
class Reading final : public Source {
 public:
  using Ask = std::function<kubeio::Pending(kubeio::Api&, kubeio::Reply<T>)>;

  Reading(kubeio::Loop& loop, Ask ask) : m_loop(loop), m_ask(std::move(ask)) {}

  void start(kubeio::Api& api) override {
    m_api = &api;
    answer.reset();
    m_failures = 0;
    ask();
  }

  void wake_all() override {
    m_answered.wake();
    m_changed.wake();
  }

  /// Subscribes `reader` to changes of the response. If `every` is set, the request is repeated
  /// that long after its last response, and `reader` is woken even by an unchanged response so that
  /// it can schedule the next request.
  void read(Reader& reader, std::optional<Duration> every) {
    add_reader(reader, every ? m_answered : m_changed);
    if (every && answer) {
      ask_by(answered_at + *every);
    }
  }

  /// Repeats the request with backoff if the last response was an error.
  void retry() {
    if (answer && !*answer) {
      ask_by(answered_at + backoff(m_failures + 3, 2s));
    }
  }

  std::optional<Result<T>> answer;
  Time answered_at;
  Time since;  ///< When the current run of successes, or of failures, began.

 private:
  bool tidy() override { return m_answered.has_readers() || m_changed.has_readers(); }

  void ask_by(Time time) {
    if (!m_request && (!m_timer || time < m_due)) {
      m_due = time;
      m_timer = m_loop.after(time - m_loop.now(), [this] { ask(); });
    }
  }

  void ask() {
    m_request = m_ask(*m_api, [this](Result<T> result) { receive(std::move(result)); });
    m_timer.reset();
  }

  void receive(Result<T> result) {
    if (!answer && !result && m_failures++ == 0 && deserves_second_asking(result.error())) {
      m_timer = m_loop.after(0s, [this] { ask(); });
      m_request.reset();
      return;
    }
    const bool same = answer && *answer && result && **answer == *result;
    answered_at = m_loop.now();
    if (!answer || answer->has_value() != result.has_value()) {
      since = answered_at;
    }
    m_failures = result ? 0 : m_failures + 1;
    answer = std::move(result);
    m_answered.wake();
    if (!same) {
      m_changed.wake();
    }
    m_request.reset();
  }

  kubeio::Loop& m_loop;
  Ask m_ask;
  kubeio::Api* m_api = nullptr;
  int m_failures = 0;
  Time m_due;
  Topic m_answered;
  Topic m_changed;
  kubeio::Pending m_request;
  kubeio::Pending m_timer;
};

}  // namespace core
