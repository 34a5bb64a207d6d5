#include "core/engine/driver/write_queue.hpp"

#include "core/api/kinds.hpp"

namespace core {
namespace {

constexpr int k_most_in_flight = 24;
constexpr int k_creation_reads = 3;
/// While an API server has other writes to process, only this many status updates are in flight. A
/// status update that has waited for `k_report_patience` is exempt from the limit.
constexpr int k_most_reports_beside = 2;
constexpr Duration k_report_patience = 20s;

/// Whether the write updates the status of a Work or a binding. Such writes have a low priority,
/// because propagation does not depend on them.
bool is_report(const kubeio::Write& write) {
  return write.subresource == "status" && write.ref.type.group() == kinds::k_work.group();
}

}  // namespace

bool is_stale(const Error& error) {
  return error.status == 409 || (error.status == 404 && error.reason != kubeio::k_no_such_api);
}

struct Outbox::Parcel {
  Parcel(Outbox& owner, Step what, Lane by, Done callback)
      : outbox(owner), step(std::move(what)), lane(by), done(std::move(callback)) {}
  Parcel(const Parcel&) = delete;
  Parcel& operator=(const Parcel&) = delete;
  ~Parcel() { leave_wire(); }

  void leave_wire() {
    if (std::exchange(on_wire, false)) {
      Queue& queue = outbox.m_queues.at(step.site);
      --queue.sending;
      queue.reporting -= is_report(step.write) ? 1 : 0;
      if (!queue.waiting.empty() || !queue.reports.empty()) {
        queue.pump =
            outbox.m_cache.loop().after(0s, [&owner = outbox, &queue] { owner.pump(queue); });
      }
    }
  }

  void finish(Result<std::optional<Object>> result) {
    leave_wire();
    std::exchange(done, nullptr)(std::move(result));  // The callback may destroy this object.
  }

  Outbox& outbox;
  Step step;
  Lane lane;
  Done done;
  bool on_wire = false;
  int failed_reads = 0;
  std::shared_ptr<kubeio::Api> api;
  std::function<void(const Object&)> check_for_restore;
  kubeio::Pending request;
};

kubeio::Pending Outbox::send(const Step& step, Lane lane, Done done) {
  auto parcel = std::make_shared<Parcel>(*this, step, lane, std::move(done));
  Queue& queue = m_queues[step.site];
  if (lane == Lane::urgent) {
    dispatch(*parcel);
  } else {
    (is_report(step.write) ? queue.reports : queue.waiting)
        .push_back({m_cache.loop().now(), parcel});
    pump(queue);
  }
  return parcel;
}

Outbox::Line* Outbox::Queue::next(Time now) {
  if (reports.empty()) {
    return waiting.empty() ? nullptr : &waiting;
  }
  const Time since = reports.front().since;
  const bool is_late =
      now - since >= k_report_patience && (waiting.empty() || since <= waiting.front().since);
  const bool is_alone = waiting.empty() && sending == reporting;
  if (is_late || is_alone || reporting < k_most_reports_beside) {
    return &reports;
  }
  return waiting.empty() ? nullptr : &waiting;
}

void Outbox::pump(Queue& queue) {
  while (queue.sending < k_most_in_flight) {
    Line* line = queue.next(m_cache.loop().now());
    if (line == nullptr) {
      return;
    }
    const auto parcel = line->front().parcel.lock();
    line->pop_front();
    if (parcel) {
      dispatch(*parcel);
    }
  }
}

void Outbox::dispatch(Parcel& parcel) {
  if (parcel.lane == Lane::gated && !is_open()) {
    parcel.request =
        m_cache.loop().after(0s, [&parcel] { parcel.finish(fail({.reason = k_gate_closed})); });
    return;
  }
  const Step& step = parcel.step;
  parcel.on_wire = true;
  Queue& queue = m_queues.at(step.site);
  ++queue.sending;
  queue.reporting += is_report(step.write) ? 1 : 0;
  parcel.api = m_cache.api(step.site);
  parcel.check_for_restore = m_cache.restore_check(step.site, step.write.ref);
  const auto uids = step.write.verb == Verb::remove ? std::vector{step.write.if_uid}
                                                    : m_cache.known_uids(step.site, step.write.ref);
  parcel.request = parcel.api->write(
      step.write, [this, &parcel, &step, uids](Result<std::optional<Object>> result) {
        if (!result) {
          read_back(parcel, std::move(result.error()));
          return;
        }
        if (!*result) {
          for (const auto& uid : uids) {
            m_cache.enter_gone(step.site, step.write.ref, uid);
          }
        } else if (!step.write.rehearsal && (*result)->text("kind") == step.write.ref.type.kind) {
          parcel.check_for_restore(**result);
          m_cache.enter(step.site, step.write.ref, **result);
        }
        if (step.write.verb == Verb::create && step.write.ref.type == kinds::k_namespace) {
          m_cache.enter_empty(step.site, step.write.ref.name);
        }
        parcel.finish(std::move(result));
      });
}

/// Reads the object again after a failed write, because the next reconcile needs its current state.
/// After a conflict the cached object is stale, and after a lost response the write may have
/// succeeded.
void Outbox::read_back(Parcel& parcel, Error error) {
  const Step& step = parcel.step;
  error.cluster = step.site.cluster;
  error.object = describe(step.write.ref);
  const auto uids = m_cache.known_uids(step.site, step.write.ref);
  if ((!is_stale(error) && !kubeio::is_transient(error)) ||
      (step.write.verb == Verb::create && step.write.ref.type == kinds::k_event)) {
    parcel.finish(fail(std::move(error)));
    return;
  }
  parcel.request = parcel.api->get(step.write.ref, [this, &parcel, &step, uids, error](
                                                       const Result<std::optional<Object>>& found) {
    // Retry the read: if the creation did succeed and the cache never learned of it, the member
    // object would be left behind when its Work is deleted.
    if (!found && step.write.verb == Verb::create && ++parcel.failed_reads < k_creation_reads) {
      read_back(parcel, error);
      return;
    }
    if (found && *found) {
      parcel.check_for_restore(**found);
      m_cache.enter(step.site, step.write.ref, **found);
    } else if (found) {
      for (const auto& uid : uids) {
        m_cache.enter_gone(step.site, step.write.ref, uid);
      }
    }
    parcel.finish(fail(error));
  });
}

}  // namespace core
