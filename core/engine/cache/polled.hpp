#pragma once

#include <functional>
#include <optional>
#include <utility>

#include "core/engine/cache/backoff.hpp"
#include "core/engine/cache/source.hpp"
#include "kubeio/os/loop.hpp"

namespace core {

/// An answer that cannot be watched, and so is asked for again: a probe, discovery, a permission.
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

  /// Subscribes the reader. With `every`, the question is put again that long after its answer, and
  /// the reader is woken whatever the new answer is, so that it can ask for the next.
  void read(Reader& reader, std::optional<Duration> every) {
    add_reader(reader, every ? m_answered : m_changed);
    if (every && answer) {
      ask_by(answered_at + *every);
    }
  }

  /// Asks again soon, if the last answer was a failure.
  void retry() {
    if (answer && !*answer) {
      ask_by(answered_at + backoff(m_failures + 3, 2s));
    }
  }

  std::optional<Result<T>> answer;
  Time answered_at;
  Time since;  ///< The first of the answers in a row that succeeded, or failed, as this one did.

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
