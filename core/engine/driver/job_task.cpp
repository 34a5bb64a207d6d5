#include "core/engine/driver/job_task.hpp"

#include <algorithm>

namespace core {

JobTask::JobTask(Runtime& runtime, Job job)
    : Task(runtime, Outbox::Lane::ordinary),
      m_name(job.name),
      m_stages(job.stages.begin(), job.stages.end()) {
  start_next();
}

Outcome JobTask::finish() {
  if (m_stage) {
    m_outcome.errors.insert(m_outcome.errors.begin(),
                            {.kind = ErrorKind::interrupted,
                             .cause = "interrupted at: " + m_stage->title,
                             .next = "run the same command again to finish"});
    m_runtime.progress.stage_ended(m_name, false);
    m_stages.clear();
    start_next();
  }
  return std::move(m_outcome);
}

void JobTask::start_next() {
  halt();
  m_stage.reset();
  m_deadline = nullptr;
  if (m_stages.empty()) {
    return;
  }
  m_stage = std::move(m_stages.front());
  m_stages.pop_front();
  if (m_stage->reread) {
    m_runtime.cache.forget_unwatched();
  }
  m_runtime.progress.stage_started(m_name, m_stage->title);
  // Queue a reconcile before the timeout, so that even a phase with no time left reports what it is
  // waiting for.
  wake();
  auto left = m_stage->limit;
  if (m_stage->deadline) {
    left = std::min(left.value_or(Duration::max()), *m_stage->deadline - m_runtime.loop.now());
  }
  if (left) {
    m_deadline = m_runtime.loop.after(std::max(*left, m_stage->least), [this] { on_timeout(); });
  }
}

void JobTask::on_end(Plan plan) {
  if (plan.failures.empty()) {
    m_stages.insert(m_stages.begin(), plan.then.begin(), plan.then.end());
  }
  end_stage(plan.failures);
}

bool JobTask::on_refusal(const std::vector<Error>& errors) {
  if (m_stage->lenient) {
    note_remains(errors);
    end_stage({});
  } else {
    end_stage(errors);
  }
  return false;
}

void JobTask::on_timeout() {
  auto errors = obstacles();
  if (errors.empty()) {
    errors.push_back({.cause = "timed out at: " + m_stage->title,
                      .next = "run the same command again to finish"});
  }
  if (m_stage->lenient) {
    note_remains(errors);
    end_stage({});
    return;
  }
  // The plan's failures are at the front of the list, and keep their own `ErrorKind`.
  std::for_each(errors.begin() + static_cast<std::ptrdiff_t>(failure_count()), errors.end(),
                [&](Error& error) { error.kind = m_stage->timeout_kind; });
  end_stage(errors);
}

void JobTask::note_remains(const std::vector<Error>& errors) {
  for (const Error& error : errors) {
    note({Note::Kind::remains, error.cluster, error.object, error.cause, error.next});
  }
}

void JobTask::end_stage(const std::vector<Error>& errors) {
  m_runtime.progress.stage_ended(m_name, errors.empty());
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
    const auto undo = m_stage->undo ? m_stage->undo(m_attempted) : std::vector<Stage>();
    m_stages.assign(undo.begin(), undo.end());
  }
  start_next();
}

}  // namespace core
