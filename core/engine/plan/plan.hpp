#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/api/aliases.hpp"
#include "core/engine/plan/endpoint.hpp"
#include "core/engine/plan/observed.hpp"

// The types that commands and controllers are written with. A reconcile function reads from a
// `View` and returns a `Plan` of writes, waits and errors, and the `Driver` executes that plan. A
// `Plan` corresponds to controller-runtime's reconcile.Result, but also carries the writes.
namespace core {

class View;
struct Plan;

/// Counts a task's consecutive writes for one purpose. The execution controller uses it to slow
/// down when something on the member keeps reverting its updates.
struct WriteStreak {
  /// Identifies the purpose, such as the generation of the Work that is being applied.
  std::int64_t subject = 0;
  int count = 0;
  Time written;  ///< When the latest of these writes succeeded.
};

/// One write that can be sent now. Build it with the functions in core/engine/plan/steps.hpp.
struct Step {
  Endpoint endpoint;
  kubeio::Write write;
  std::string reason;
  /// Identifies what the write was computed from, such as a generation. A later reconcile compares
  /// this in `View::last_write_result` to learn whether the response still applies.
  std::string input_id;
  /// If the API server rejects an optional step, the task reports a `Note::Kind::remains` note and
  /// continues.
  bool optional = false;
  /// A deferrable step yields to every other write. If anything that the reconcile has read changes
  /// before the step is sent, the step is dropped and the task is reconciled again.
  bool is_deferrable = false;
  /// If its count is not zero, `View::streak` returns this value after the write has succeeded.
  WriteStreak streak;
};

/// The result of a step: the object that the API server returned, nothing if the step deleted the
/// object, or a rejection that is permanent or has persisted through several retries.
struct WriteResult {
  Step step;
  Result<std::optional<Object>> result;
};

/// A message for the user that does not stop the task.
struct Note {
  enum class Kind {
    deleting,  ///< The object is about to be deleted.
    kept,      ///< The object is kept on purpose.
    remains,   ///< The object should have been deleted, but still exists or may exist.
    warning,
  };

  Kind kind = Kind::warning;
  std::string cluster;
  std::string object;
  std::string reason;
  Hint next;
  /// The deletion is always shown, even when a long list of deletions is shortened.
  bool is_data_loss = false;

  bool operator==(const Note&) const = default;
};

/// A reconcile function. It must depend only on what it reads from the view, and it is called again
/// whenever any of that changes.
using ReconcileFunc = std::function<Plan(View&)>;

/// One phase of a command. The phase ends when its plan has no steps, no waits and no pending
/// reads.
struct Phase {
  std::string title;  ///< Shown as progress, such as "Waiting for edge-1 to be Ready".
  ReconcileFunc reconcile;
  /// The phase times out at `deadline` or after it has run for `limit`, whichever comes first.
  std::optional<Time> deadline;
  std::optional<Duration> limit;
  Duration min_duration{};  ///< The phase gets at least this long, even if the deadline is sooner.
  /// Normally a timeout turns the phase's waits into errors, and a rejected write fails the phase.
  /// If this is set, both become `Note::Kind::remains` notes and the job continues.
  bool best_effort = false;
  ErrorKind timeout_kind = ErrorKind::unfinished;
  /// Drops what earlier phases read with `ReadMode::once`, so that this phase reads it again.
  bool reread = false;
  /// Returns the phases that roll the job back if this phase fails. The argument is every step that
  /// the job has attempted.
  std::function<std::vector<Phase>(const std::vector<Step>& attempted)> undo;
};

/// Reconciles each object that a query selects, with one task for each object. After an object is
/// deleted, its task keeps running until it has nothing left to do.
struct Controller {
  /// Must be unique. Starting a controller has no effect if one with this name is running.
  std::string name;
  Endpoint endpoint;
  Query query;
  std::function<Plan(View&, const ObjectRef&)> reconcile;
};

/// The result of one reconcile.
struct Plan {
  /// The steps are sent concurrently, so no step may depend on another. The next reconcile runs
  /// after the last response.
  std::vector<Step> steps;
  /// Events, built with core/engine/plan/events.hpp. Each Event is sent once and before the steps,
  /// so that a crash cannot leave a deletion unexplained. A rejected Event does not block the
  /// steps.
  std::vector<Step> events;
  /// What the task is waiting for. Word each wait as the error to report if the phase times out.
  std::vector<Error> waits;
  /// If there is any failure, no step is sent. A phase fails with all of the failures once none of
  /// its reads is pending.
  std::vector<Error> failures;
  std::vector<Note> notes;  ///< Each note is reported only once.
  /// When to reconcile again even if nothing has changed.
  std::optional<Time> requeue_at;
  /// The phases to run next. They are used only if this plan ends its phase successfully.
  std::vector<Phase> next_phases;
  /// Controllers to start, such as the controller for a kind that a policy selects.
  std::vector<Controller> controllers;

  /// Adds a wait for an unknown read. A failed read is retried, and its error is reported if the
  /// phase times out.
  Plan& await(const Unknown& unknown);
  /// Adds a failure if the read has failed, or a wait if the read is still pending.
  Plan& require(const Unknown& unknown);
  /// Requests another reconcile no later than `time`.
  Plan& requeue_by(Time time);
  Plan& merge(Plan other);

  /// Whether the plan has no steps, no waits and no failures.
  [[nodiscard]] bool is_settled() const;

  [[nodiscard]] static Plan of(Step step);
  [[nodiscard]] static Plan waiting(Error wait);
  [[nodiscard]] static Plan awaiting(const Unknown& unknown);
  [[nodiscard]] static Plan failing(Error failure);
};

}  // namespace core
