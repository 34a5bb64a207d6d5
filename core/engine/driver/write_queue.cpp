#include "core/engine/driver/write_queue.hpp"

#include "core/api/kinds.hpp"

namespace core {
namespace {

constexpr int k_max_in_flight = 24;
constexpr int k_creation_reads = 3;
/// While an API server has other writes to process, only this many status updates are in flight. A
/// status update that has waited for `k_max_status_delay` is exempt from the limit.
constexpr int k_max_status_in_flight = 2;
constexpr Duration k_max_status_delay = 20s;
/// Few enough that the API server still answers the next urgent write at once.
constexpr int k_max_deferrable_in_flight = 4;

/// Whether the write updates the status of a Work or a binding. Such writes have a low priority,
/// because propagation does not depend on them.
bool is_status_update(const kubeio::Write& write) {
  return write.subresource == "status" && write.ref.type.group() == kinds::k_work.group();
}

/// The API server answers a failed test in a JSON patch with 422, as it does an invalid object.
bool is_failed_test(const kubeio::Write& write, const Error& error) {
  return write.body.json().is_array() && error.status == 422 &&
         error.cause.find(" is invalid") == std::string::npos;
}

}  // namespace

bool is_stale(const Error& error) {
  return error.status == 409 || (error.status == 404 && error.reason != kubeio::k_no_such_api);
}

struct WriteQueue::PendingWrite {
  PendingWrite(WriteQueue& owner, Step what, Priority by, Done callback)
      : write_queue(owner), step(std::move(what)), priority(by), done(std::move(callback)) {}
  PendingWrite(const PendingWrite&) = delete;
  PendingWrite& operator=(const PendingWrite&) = delete;
  ~PendingWrite() { release_slot(); }

  void release_slot() {
    if (std::exchange(is_in_flight, false)) {
      EndpointQueue& queue = write_queue.m_queues.at(step.endpoint);
      queue.count(step, -1);
      if (!queue.waiting.empty() || !queue.status_updates.empty() || !queue.deferred.empty()) {
        queue.pump = write_queue.m_cache.loop().after(
            0s, [&owner = write_queue, &queue] { owner.pump(queue); });
      }
    }
  }

  void finish(Result<std::optional<Object>> result) {
    release_slot();
    unanswered = nullptr;
    std::exchange(done, nullptr)(std::move(result));  // The callback may destroy this object.
  }

  /// Stores what a response shows in the cache: the object, or that the objects with these UIDs no
  /// longer exist.
  void observe(const std::optional<Object>& shown, const std::vector<std::string>& uids) const {
    if (shown) {
      check_for_restore(*shown);
      write_queue.m_cache.observe(step.endpoint, step.write.ref, *shown);
      return;
    }
    for (const auto& uid : uids) {
      write_queue.m_cache.observe_deletion(step.endpoint, step.write.ref, uid);
    }
  }

  WriteQueue& write_queue;
  Step step;
  Priority priority;
  Done done;
  bool is_dispatched = false;
  bool is_in_flight = false;
  int failed_reads = 0;
  std::shared_ptr<kubeio::Api> api;
  std::function<void(const Object&)> check_for_restore;
  kubeio::CancelHandle unanswered;
  kubeio::CancelHandle request;
};

kubeio::CancelHandle WriteQueue::send(const Step& step, Priority priority, Done done) {
  auto pending = std::make_shared<PendingWrite>(*this, step, priority, std::move(done));
  if (!step.is_deferrable && !is_status_update(step.write)) {
    pending->unanswered =
        m_cache.unanswered_writes().add(step.endpoint, step.write.ref, m_cache.loop().now());
  }
  EndpointQueue& queue = m_queues[step.endpoint];
  if (priority == Priority::urgent) {
    dispatch(*pending);
  } else {
    Fifo& undeferred = is_status_update(step.write) ? queue.status_updates : queue.waiting;
    (step.is_deferrable ? queue.deferred : undeferred).push_back({m_cache.loop().now(), pending});
    pump(queue);
  }
  return pending;
}

bool WriteQueue::is_deferred(const kubeio::CancelHandle& write) {
  const auto* pending = static_cast<const PendingWrite*>(write.get());
  return pending != nullptr && pending->step.is_deferrable && !pending->is_dispatched;
}

void WriteQueue::EndpointQueue::count(const Step& step, int change) {
  sending += change;
  sending_status += is_status_update(step.write) ? change : 0;
  sending_deferrable += step.is_deferrable ? change : 0;
}

WriteQueue::Fifo* WriteQueue::EndpointQueue::next(Time now) {
  if (waiting.empty() && !deferred.empty() && sending_deferrable < k_max_deferrable_in_flight) {
    return &deferred;
  }
  return next_undeferred(now);
}

WriteQueue::Fifo* WriteQueue::EndpointQueue::next_undeferred(Time now) {
  if (status_updates.empty()) {
    return waiting.empty() ? nullptr : &waiting;
  }
  const Time since = status_updates.front().since;
  const bool is_late =
      now - since >= k_max_status_delay && (waiting.empty() || since <= waiting.front().since);
  const bool is_alone = waiting.empty() && sending == sending_status;
  if (is_late || is_alone || sending_status < k_max_status_in_flight) {
    return &status_updates;
  }
  return waiting.empty() ? nullptr : &waiting;
}

void WriteQueue::pump(EndpointQueue& queue) {
  while (queue.sending < k_max_in_flight) {
    Fifo* fifo = queue.next(m_cache.loop().now());
    if (fifo == nullptr) {
      return;
    }
    const auto pending = fifo->front().pending.lock();
    fifo->pop_front();
    if (pending) {
      dispatch(*pending);
    }
  }
}

void WriteQueue::dispatch(PendingWrite& pending) {
  pending.is_dispatched = true;
  if (pending.priority == Priority::leader_only && !may_write()) {
    pending.request =
        m_cache.loop().after(0s, [&pending] { pending.finish(fail({.reason = k_not_leader})); });
    return;
  }
  const Step& step = pending.step;
  pending.is_in_flight = true;
  m_queues.at(step.endpoint).count(step, 1);
  pending.api = m_cache.api(step.endpoint);
  pending.check_for_restore = m_cache.restore_check(step.endpoint, step.write.ref);
  const auto uids = step.write.verb == Verb::remove
                        ? std::vector{step.write.if_uid}
                        : m_cache.known_uids(step.endpoint, step.write.ref);
  pending.request = pending.api->write(
      step.write, [this, &pending, &step, uids](Result<std::optional<Object>> result) {
        if (!result) {
          read_back(pending, std::move(result.error()));
          return;
        }
        const std::optional<Object>& shown = *result;
        const bool shows_stored_object =
            shown && !step.write.server_dry_run && shown->text("kind") == step.write.ref.type.kind;
        if (!shown || shows_stored_object) {
          pending.observe(shown, uids);
        }
        if (step.write.verb == Verb::create && step.write.ref.type == kinds::k_namespace &&
            !step.write.server_dry_run) {
          m_cache.observe_new_namespace(step.endpoint, step.write.ref.name);
        }
        pending.finish(std::move(result));
      });
}

/// Reads the object again after a failed write, because the next reconcile needs its current state.
/// After a conflict the cached object is stale, and after a lost response the write may have
/// succeeded.
void WriteQueue::read_back(PendingWrite& pending, Error error) {
  const Step& step = pending.step;
  error.cluster = step.endpoint.cluster;
  error.object = describe(step.write.ref);
  if (is_failed_test(step.write, error)) {
    error.status = 409;
    error.cause = "the object has been modified";
  }
  const auto uids = m_cache.known_uids(step.endpoint, step.write.ref);
  const bool may_have_changed = is_stale(error) || kubeio::is_transient(error);
  const bool is_event = step.write.verb == Verb::create && step.write.ref.type == kinds::k_event;
  if (!may_have_changed || is_event) {
    pending.finish(fail(std::move(error)));
    return;
  }
  pending.request = pending.api->get(
      step.write.ref,
      [this, &pending, &step, uids, error](const Result<std::optional<Object>>& found) {
        // Retry the read: if the creation did succeed and the cache never learned of it, the member
        // object would be left behind when its Work is deleted.
        if (!found && step.write.verb == Verb::create &&
            ++pending.failed_reads < k_creation_reads) {
          read_back(pending, error);
          return;
        }
        if (found) {
          pending.observe(*found, uids);
        }
        pending.finish(fail(error));
      });
}

}  // namespace core
