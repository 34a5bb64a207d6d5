#include "core/engine/driver/job_task.hpp"

#include <algorithm>

namespace core {

JobTask::JobTask(Runtime& runtime, Job job)
    : Task(runtime, WriteQueue::Priority::normal),
      m_name(job.name),
      m_phases(job.phases.begin(), job.phases.end()) {
  start_next();
}

Outcome JobTask::finish() {
  if (m_phase) {
    m_outcome.errors.insert(m_outcome.errors.begin(),
                            {.kind = ErrorKind::interrupted,
                             .cause = "interrupted at: " + m_phase->title,
                             .next = "run the same command again to finish"});
    m_runtime.progress.phase_ended(m_name, false);
    m_phases.clear();
    start_next();
  }
  return std::move(m_outcome);
}

void JobTask::start_next() {
  halt();
  m_phase.reset();
  m_deadline = nullptr;
  if (m_phases.empty()) {
    return;
  }
  m_phase = std::move(m_phases.front());
  m_phases.pop_front();
  if (m_phase->reread) {
    m_runtime.cache.forget_unwatched();
  }
  m_runtime.progress.phase_started(m_name, m_phase->title);
  // Queue a reconcile before the timeout, so that even a phase with no time left reports what it is
  // waiting for.
  wake();
  auto left = m_phase->limit;
  if (m_phase->deadline) {
    left = std::min(left.value_or(Duration::max()), *m_phase->deadline - m_runtime.loop.now());
  }
  if (left) {
    m_deadline =
        m_runtime.loop.after(std::max(*left, m_phase->min_duration), [this] { on_timeout(); });
  }
}

void JobTask::on_end(const Plan& plan) {
  if (plan.failures.empty()) {
    m_phases.insert(m_phases.begin(), plan.next_phases.begin(), plan.next_phases.end());
  }
  end_phase(plan.failures);
}

bool JobTask::on_refusal(const std::vector<Error>& errors) {
  fail_phase(errors);
  return false;
}

void JobTask::on_timeout() {
  auto errors = blockers();
  if (errors.empty()) {
    errors.push_back({.cause = "timed out at: " + m_phase->title,
                      .next = "run the same command again to finish"});
  }
  // The plan's failures are at the front of the list, and keep their own `ErrorKind`.
  std::for_each(errors.begin() + static_cast<std::ptrdiff_t>(failure_count()), errors.end(),
                [&](Error& error) { error.kind = m_phase->timeout_kind; });
  fail_phase(errors);
}

void JobTask::fail_phase(const std::vector<Error>& errors) {
  if (!m_phase->best_effort) {
    end_phase(errors);
    return;
  }
  for (const Error& error : errors) {
    note({Note::Kind::remains, error.cluster, error.object, error.cause, error.next});
  }
  end_phase({});
}

void JobTask::end_phase(const std::vector<Error>& errors) {
  m_runtime.progress.phase_ended(m_name, errors.empty());
  for (const Error& error : errors) {
    const auto same = [&](const Error& other) {
      return other.cluster == error.cluster && other.object == error.object &&
             other.cause == error.cause;
    };
    if (std::none_of(m_outcome.errors.begin(), m_outcome.errors.end(), same)) {
      m_outcome.errors.push_back(error);
    }
  }
  if (!errors.empty()) {
    const auto undo = m_phase->undo ? m_phase->undo(m_attempted) : std::vector<Phase>();
    m_phases.assign(undo.begin(), undo.end());
  }
  start_next();
}

}  // namespace core
