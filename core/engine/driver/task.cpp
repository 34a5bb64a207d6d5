#include "core/engine/driver/task.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "core/engine/cache/backoff.hpp"
#include "core/engine/cache/view.hpp"

namespace core {
namespace {

constexpr Duration k_leader_poll = 250ms;
constexpr Duration k_report_delay = 1s;
constexpr Duration k_slow_reconcile = 5ms;
/// After this many retries, which take about a second, `View::last_write_result` also reports an
/// error that could be temporary.
constexpr int k_retries_before_result = 6;
constexpr int k_optional_retries = 3;
/// Once this many tasks are busy, a controller's task that is woken waits in the backlog.
constexpr int k_busy_before_backlog = 128;

std::string signature(const Step& step) {
  const auto& write = step.write;
  // A JSON patch has its preconditions in its operations.
  const std::string version = write.body.json().is_array() ? kubeio::to_text(write.body.json())
                                                           : write.body.meta().resource_version;
  return fmt::format("{} {} {} {} {} {} {}\n", step.endpoint.cluster, static_cast<int>(write.verb),
                     describe(write.ref), write.subresource, write.if_uid, version,
                     write.server_dry_run);
}

bool is_retriable(const Error& error) {
  return is_stale(error) || kubeio::is_transient(error) ||
         error.reason == kubeio::k_namespace_terminating;
}

/// Catches an update or a patch that was not built by steps.hpp. A deletion needs no check here,
/// because the HTTP client refuses to send one without a UID.
void check_precondition(const Step& step) {
  const bool is_change = step.write.verb == Verb::update || step.write.verb == Verb::patch;
  const Json& body = step.write.body.json();
  const bool has_precondition = body.is_array() ? text_at(body.front(), "op") == "test"
                                                : kubeio::has(body, "metadata.resourceVersion");
  check_invariant(!is_change || has_precondition, "an update or a patch has no precondition");
}

}  // namespace

Task::Task(Runtime& runtime, WriteQueue::Priority priority)
    : m_runtime(runtime), m_priority(priority) {}

Task::~Task() {
  m_runtime.busy -= m_busy ? 1 : 0;
}

Task::Activity& Task::activity() {
  if (!m_activity) {
    m_activity = std::make_unique<Activity>();
  }
  return *m_activity;
}

void Task::wake() {
  queue(m_priority == WriteQueue::Priority::leader_only && m_runtime.busy >= k_busy_before_backlog);
}

void Task::wake_first() {
  if (m_is_in_backlog) {
    m_queued = nullptr;
  }
  queue(false);
}

void Task::queue(bool may_wait) {
  drop_deferred_writes();
  if (m_queued || is_writing()) {
    return;
  }
  const Duration pause = std::max<Duration>(m_not_before - m_runtime.loop.now(), 0s);
  const auto callback = [this] {
    m_is_in_backlog = false;
    process();
  };
  m_is_in_backlog = may_wait && pause == 0s;
  m_queued =
      m_is_in_backlog ? m_runtime.backlog.add(callback) : m_runtime.loop.after(pause, callback);
  update_busy();
}

void Task::drop_deferred_writes() {
  if (!is_writing()) {
    return;
  }
  Activity& now = *m_activity;
  if (std::all_of(now.writes.begin(), now.writes.end(), WriteQueue::is_deferred)) {
    now.writes.clear();
    now.sent.clear();
    now.writes_in_flight = 0;
    now.last_steps = 0;  // Planning the same steps again is no sign that they had no effect.
  }
}

void Task::halt() {
  forget();
  m_queued = m_requeue_timer = nullptr;
  Activity& last = activity();
  last = {.emitted = std::move(last.emitted), .given_up = std::move(last.given_up)};
  update_busy();
}

void Task::update_busy() {
  const bool busy = m_queued || is_writing() || !pending_reads.empty();
  m_runtime.busy += static_cast<int>(busy) - static_cast<int>(m_busy);
  m_busy = busy;
}

std::size_t Task::failure_count() const {
  return m_activity ? m_activity->failures.size() : 0;
}

std::vector<Error> Task::blockers() const {
  if (!m_activity) {
    return pending_reads;
  }
  const Activity& now = *m_activity;
  std::vector<Error> all = now.failures;
  all.insert(all.end(), now.waits.begin(), now.waits.end());
  all.insert(all.end(), now.write_errors.begin(), now.write_errors.end());
  for (std::size_t i = 0; i < now.writes.size(); ++i) {
    if (now.writes[i]) {
      all.push_back({.cluster = now.sent[i].endpoint.cluster,
                     .object = describe(now.sent[i].write.ref),
                     .cause = "no answer yet to a write"});
    }
  }
  return all.empty() ? pending_reads : all;
}

void Task::note(const Note& note) {
  if (activity().emitted.insert(note.cluster + '\n' + note.object + '\n' + note.reason).second) {
    m_runtime.progress.noted(name(), note);
    on_note(note);
  }
}

Plan Task::make_plan() {
  kubeio::Loop& loop = m_runtime.loop;
  const Time started = loop.now();
  begin_reconcile();
  View view(m_runtime.cache, *this);
  Plan plan;
  try {
    plan = reconcile(view);
    std::for_each(plan.steps.begin(), plan.steps.end(), check_precondition);
  } catch (const CallPending& pending) {
    keep_carried_state();
    pending_reads.push_back(pending.wait);
    plan = Plan::waiting(pending.wait);
  } catch (const std::exception& bug) {  // One unexpected object must not stop the other tasks.
    ++m_runtime.internal_errors;
    plan = Plan::failing({.object = name(), .cause = std::string("internal error: ") + bug.what()});
  }
  end_reconcile();
  if (const Duration took = loop.now() - started; took > k_slow_reconcile) {
    m_not_before = loop.now() + took;
  }
  if (read_deadline) {
    plan.requeue_by(*read_deadline);
  }
  m_requeue_timer =
      plan.requeue_at
          ? loop.after(std::max<Duration>(*plan.requeue_at - loop.now(), 1ms), [this] { wake(); })
          : nullptr;
  if (!plan.failures.empty()) {
    plan.steps.clear();
  }
  if (m_activity) {
    std::erase_if(plan.steps, [&](const Step& step) {
      return step.optional && m_activity->given_up.contains(signature(step));
    });
    std::erase_if(plan.events, [&](const Step& step) {
      return m_activity->emitted.contains(step.write.ref.name);
    });
  }
  return plan;
}

void Task::process() {
  if (m_activity) {
    m_activity->retry = nullptr;
  }
  if (m_priority == WriteQueue::Priority::leader_only && !m_runtime.write_queue.may_write()) {
    forget();
    m_queued = m_runtime.loop.after(k_leader_poll, [this] { process(); });
    return;
  }
  m_queued = nullptr;
  Plan plan = make_plan();
  for (const Note& emitted : plan.notes) {
    note(emitted);
  }
  for (Controller& controller : plan.controllers) {
    m_runtime.start_controller(std::move(controller));
  }
  const bool is_answered = plan.events.empty() && pending_reads.empty();
  const bool is_idle = is_answered && plan.is_settled();
  const bool has_ended = is_idle || (is_answered && !plan.failures.empty());
  const bool has_history =
      m_activity && (!m_activity->emitted.empty() || !m_activity->given_up.empty());
  if (is_idle && !has_history) {
    m_activity.reset();
  } else {
    act_on(plan);
  }
  update_busy();
  if (has_ended) {
    on_end(plan);
  }
}

void Task::act_on(Plan& plan) {
  Activity& now = activity();
  now.waits = plan.waits;
  now.failures = plan.failures;
  const bool has_events = !plan.events.empty();
  auto& writes = has_events ? plan.events : plan.steps;
  if (writes.empty()) {
    now.last_steps = 0;
    now.write_errors.clear();
  } else if (!is_backing_off(writes)) {
    send(std::move(writes), has_events);
  }
  report_waits();
}

/// Applies backoff. A plan that repeats the previous writes shows that they failed or had no
/// effect. Returns true, and schedules a retry, if it is too early to send them again.
bool Task::is_backing_off(const std::vector<Step>& steps) {
  Activity& now = activity();
  std::string all;
  for (const Step& step : steps) {
    all += signature(step);
  }
  const auto hash = std::hash<std::string>()(all);
  if (std::exchange(now.last_steps, hash) != hash) {
    now.repeats = 0;
    return false;
  }
  const bool are_retriable =
      !now.write_errors.empty() &&
      std::all_of(now.write_errors.begin(), now.write_errors.end(), is_retriable);
  const Duration left =
      now.answered + backoff(now.repeats, are_retriable ? 1s : 15s) - m_runtime.loop.now();
  if (left <= 0s) {
    ++now.repeats;
    return false;
  }
  if (now.write_errors.empty()) {
    now.write_errors.push_back(
        {.cluster = steps.front().endpoint.cluster,
         .object = describe(steps.front().write.ref),
         .cause = "a write to it had no effect or was reverted; the reason for the write: " +
                  steps.front().reason});
  }
  now.retry = m_runtime.loop.after(left, [this] { wake(); });
  return true;
}

void Task::send(std::vector<Step> steps, bool are_events) {
  m_queued = nullptr;
  Activity& now = activity();
  now.write_errors.clear();
  now.sent = std::move(steps);
  now.writes_in_flight = now.sent.size();
  for (std::size_t i = 0; i < now.sent.size(); ++i) {
    on_attempt(now.sent[i]);
    now.writes.push_back(m_runtime.write_queue.send(
        now.sent[i], m_priority,
        [this, i, are_events](const auto& result) { receive(i, are_events, result); }));
  }
}

void Task::receive(std::size_t index, bool is_event, const Result<std::optional<Object>>& result) {
  Activity& now = activity();
  const Step step = std::move(now.sent[index]);
  const kubeio::CancelHandle answered = std::move(now.writes[index]);
  if (result) {
    on_success(step, is_event, *result);
  } else if (result.error().reason != k_not_leader) {
    on_failure(step, is_event, result.error());
  }
  if (--now.writes_in_flight > 0) {
    return;
  }
  now.sent = std::vector<Step>();
  now.writes.clear();
  now.answered = m_runtime.loop.now();
  if (const auto refusals = std::exchange(now.refusals, {});
      refusals.empty() || on_refusal(refusals)) {
    wake();
  }
}

void Task::on_success(const Step& step, bool is_event, const std::optional<Object>& response) {
  if (!step.write.server_dry_run) {
    if (step.streak.count > 0) {
      streak = {step.streak.subject, step.streak.count, m_runtime.loop.now()};
    }
    m_runtime.progress.step_done(name(), step);
    on_done(step);
  }
  if (is_event) {
    activity().emitted.insert(step.write.ref.name);
  } else {
    store_write_result({step, response});
    m_runtime.progress.write_finished(step, true);
  }
}

void Task::on_failure(const Step& step, bool is_event, const Error& error) {
  Activity& now = activity();
  if (!is_event) {
    const bool is_rejection = error.status != 0 && error.status != 409;
    const bool is_lasting = !is_retriable(error) || now.repeats >= k_retries_before_result;
    if (is_rejection && is_lasting) {
      store_write_result({step, fail(error)});
    }
    m_runtime.progress.write_finished(step, false);
  }
  if (is_event && !kubeio::is_transient(error)) {
    now.emitted.insert(step.write.ref.name);
  } else if (step.optional && (!is_retriable(error) || now.repeats >= k_optional_retries)) {
    now.given_up.insert(signature(step));
    note({Note::Kind::remains, error.cluster, error.object, error.cause});
  } else {
    now.write_errors.push_back(error);
    if (!is_retriable(error)) {
      now.refusals.push_back(error);
    } else if (!is_stale(error) && now.repeats == 0) {
      m_runtime.progress.step_failed(name(), step, error);
    }
  }
}

void Task::report_waits() {
  Activity& now = activity();
  const bool is_blocked = !now.failures.empty() || !now.waits.empty() ||
                          !now.write_errors.empty() || is_writing() || !pending_reads.empty();
  // A controller's tasks, possibly thousands, all wait for the same list. They report that wait
  // only if the list fails.
  if (!is_blocked || (m_priority == WriteQueue::Priority::leader_only && !pending_reads.empty())) {
    now.report = nullptr;
    now.reported.clear();
    return;
  }
  if (now.report) {
    return;
  }
  now.report = m_runtime.loop.after(k_report_delay, [this, &now] {
    // A write that merely happens to be in flight is not worth reporting.
    const auto all = is_writing() ? now.waits : blockers();
    std::string text;
    for (const Error& error : all) {
      text += error.object + error.cause;
    }
    if (!all.empty() && std::exchange(now.reported, text) != text) {
      m_runtime.progress.waiting(name(), all);
    }
    now.report = nullptr;
  });
}

}  // namespace core
