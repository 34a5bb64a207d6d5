#include "core/engine/cache/worker_pool.hpp"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "kubeio/os/event_loop.hpp"

namespace core {
namespace {

// These two limits are CPU time, so that a call does not fail just because the machine is busy.
constexpr Duration k_quick_limit = 25ms;
constexpr Duration k_slow_limit = 1s;
/// The wall-clock limit for a worker that gets no CPU time at all, such as a stopped process.
constexpr Duration k_worker_timeout = 10min;
/// A forked worker retains the old contents of every memory page that its parent changes, so
/// workers are replaced often.
constexpr Duration k_worker_lifetime = 10s;

}  // namespace

WorkerPool::WorkerPool(kubeio::Loop& loop)
    : m_loop(loop),
      m_event_loop(dynamic_cast<kubeio::EventLoop*>(&loop)),
      m_quick{.limit = k_quick_limit},
      m_slow{.limit = k_slow_limit} {}

const Result<Json>* WorkerPool::result(Subscriber& subscriber, WorkerCall call) {
  call.input.intern();
  const auto [position, is_new] = m_entries.try_emplace(
      Json::array({reinterpret_cast<std::uintptr_t>(call.function), call.input}));
  Entry& entry = position->second;
  subscriber.subscribe(entry.topic);
  if (is_new) {
    entry.call = std::move(call);
  }
  if (is_new && m_event_loop != nullptr) {
    enqueue(m_quick, position);
  } else if (is_new) {
    auto outcome = begin(m_slow, entry.call).and_then([&] { return m_slow.process->wait(); });
    if (!outcome) {
      m_slow.process.reset();
    }
    entry.result = std::move(outcome);
  }
  return entry.result ? &*entry.result : nullptr;
}

void WorkerPool::sweep() {
  std::erase_if(m_entries, [](const auto& keyed) {
    const Entry& entry = keyed.second;
    if (!entry.result) {
      return false;
    }
    const Result<Json>& outcome = *entry.result;
    if (!outcome && outcome.error().reason.empty()) {
      entry.topic.wake();
      return true;
    }
    return !entry.topic.has_subscribers();
  });
}

void WorkerPool::enqueue(Worker& worker, Entries::iterator entry) {
  worker.queues.try_emplace(entry->second.call.name, Queue{.used = worker.least_used})
      .first->second.waiting.push_back(entry);
  run_next(worker);
}

/// Selects the worker's next call, and returns false if none is queued. A queued call that has lost
/// its subscribers, because their input has changed, is dropped.
bool WorkerPool::take_next(Worker& worker) {
  while (!worker.queues.empty()) {
    const auto next = std::min_element(
        worker.queues.begin(), worker.queues.end(),
        [](const auto& a, const auto& b) { return a.second.used < b.second.used; });
    Queue& queue = next->second;
    if (queue.waiting.empty()) {
      worker.queues.erase(next);
      continue;
    }
    worker.position = queue.waiting.front();
    queue.waiting.pop_front();
    if (worker.position->second.topic.has_subscribers()) {
      worker.least_used = queue.used;
      return true;
    }
    m_entries.erase(worker.position);
  }
  return false;
}

Result<> WorkerPool::begin(Worker& worker, const WorkerCall& call) {
  if (!worker.process) {
    auto process = kubeio::WorkerProcess::start();
    if (!process) {
      return fail(process.error());
    }
    worker.process = std::move(*process);
    worker.retires_at = m_loop.now() + k_worker_lifetime;
  }
  worker.process->begin(call.function, call.input, worker.limit);
  return {};
}

void WorkerPool::run_next(Worker& worker) {
  if (worker.is_busy) {
    return;
  }
  if (!take_next(worker)) {
    worker.timer =
        m_loop.after(worker.retires_at - m_loop.now(), [&worker] { worker.process.reset(); });
    return;
  }
  worker.is_busy = true;
  worker.call_started = m_loop.now();
  const auto begun = begin(worker, worker.position->second.call);
  const Error error = begun ? Error{.cause = "its worker process does not answer"} : begun.error();
  worker.timer = m_loop.after(begun ? k_worker_timeout : 0s,
                              [this, &worker, error] { finish(worker, fail(error)); });
  if (begun) {
    poll(worker);
  }
}

void WorkerPool::poll(Worker& worker) {
  worker.polling.reset();
  worker.polling = m_event_loop->when_ready(worker.process->descriptor(), worker.process->events(),
                                            [this, &worker](short /*events*/) { advance(worker); });
}

void WorkerPool::advance(Worker& worker) {
  if (auto outcome = worker.process->advance()) {
    finish(worker, std::move(*outcome));
  } else {
    poll(worker);
  }
}

void WorkerPool::finish(Worker& worker, Result<Json> outcome) {
  worker.polling.reset();
  worker.is_busy = false;
  if (!outcome || m_loop.now() >= worker.retires_at) {
    worker.process.reset();
  }
  Entry& entry = worker.position->second;
  worker.queues.at(entry.call.name).used += m_loop.now() - worker.call_started;
  if (&worker == &m_quick && !outcome && outcome.error().reason == kubeio::k_cpu_limit_exceeded) {
    enqueue(m_slow, worker.position);
  } else {
    entry.result = std::move(outcome);
    entry.topic.wake();
  }
  run_next(worker);
}

}  // namespace core
