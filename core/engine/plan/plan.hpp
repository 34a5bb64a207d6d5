#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/api/aliases.hpp"
#include "core/engine/plan/endpoint.hpp"
#include "core/engine/plan/observed.hpp"

namespace core {

class View;
struct Plan;

/// How many writes in a row a task has made for one purpose.
struct Streak {
  std::int64_t subject = 0;
  int count = 0;
  Time written;  ///< When the last one was answered.
};

/// One write that is possible now. core/engine/plan/steps.hpp makes them.
struct Step {
  Site site;
  kubeio::Write write;
  std::string reason;
  /// If the server refuses it, it is noted as something that remains, and the task goes on.
  bool optional = false;
  /// With a count, this is `View::streak` once the write has succeeded.
  Streak streak;
};

/// What came of a step: the object as the server has it, if there is one, or a lasting refusal.
struct Answer {
  Step step;
  Result<std::optional<Object>> result;
};

/// Something that the user should know, and that stops nothing.
struct Note {
  enum class Kind {
    deleting,  ///< It is about to be deleted.
    kept,      ///< It stays on purpose.
    remains,   ///< It should have gone, and has not or may not have.
    warning,
  };

  Kind kind = Kind::warning;
  std::string cluster;
  std::string object;
  std::string reason;
  Hint next;
  bool is_data_loss = false;  ///< A deletion that is shown however many there are.

  bool operator==(const Note&) const = default;
};

/// A pure function of what the view shows. It is called again whenever any of that changes.
using Decide = std::function<Plan(View&)>;

/// One part of a command. It ends when its plan has no step, no wait and no unanswered read.
struct Stage {
  std::string title;  ///< "Waiting for edge-1 to be Ready".
  Decide decide;
  /// It is out of time at the deadline, or once it has run for the limit, whichever is first.
  std::optional<Time> deadline;
  std::optional<Duration> limit;
  Duration least{};  ///< It has this long, however little the deadline leaves.
  /// Out of time, its waits become errors; if it is lenient, notes of what remains instead.
  bool lenient = false;
  ErrorKind timeout_kind = ErrorKind::unfinished;
  /// Forgets what earlier stages have read once, so that it is read again.
  bool reread = false;
  /// Gives the stages to run if this one fails, from every step that the job has attempted.
  std::function<std::vector<Stage>(const std::vector<Step>& attempted)> undo;
};

/// Keeps a task for each object of a query. After the object has gone, its task runs on until it
/// has nothing left to do.
struct Controller {
  std::string name;  ///< Unique. Starting one whose name is running does nothing.
  Site site;
  Query query;
  std::function<Plan(View&, const ObjectRef&)> decide;
};

/// What a decision comes to.
struct Plan {
  /// Sent all at once, so none may depend on another. The next decision follows the last reply.
  std::vector<Step> steps;
  /// Events, from core/engine/plan/events.hpp. Each is sent once, ahead of the steps, so that no
  /// crash leaves a deletion without its reason. One that is refused stops nothing.
  std::vector<Step> records;
  /// What it waits for, each worded as the error to give if time runs out.
  std::vector<Error> waits;
  /// Any of these withholds the steps. A stage fails with them all, once every read is answered.
  std::vector<Error> failures;
  std::vector<Note> notes;  ///< Each is reported once.
  /// When to decide again, even if nothing has changed.
  std::optional<Time> revisit;
  /// The stages to run next, if this plan turns out to be its stage's last.
  std::vector<Stage> then;
  /// Controllers that this one needs running, such as one for a kind that a policy selects.
  std::vector<Controller> controllers;

  /// Waits for a read. One that has failed is tried again, and is reported if time runs out.
  Plan& await(const Unknown& unknown);
  /// Fails with a read that has failed, and waits for one that has not been answered.
  Plan& require(const Unknown& unknown);
  Plan& revisit_at(Time time);
  Plan& merge(Plan other);

  /// No step, no wait and no failure.
  [[nodiscard]] bool is_settled() const;

  [[nodiscard]] static Plan of(Step step);
  [[nodiscard]] static Plan waiting(Error wait);
  [[nodiscard]] static Plan awaiting(const Unknown& unknown);
  [[nodiscard]] static Plan failing(Error failure);
};

}  // namespace core
