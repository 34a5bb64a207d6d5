#include "core/engine/plan/plan.hpp"

#include <algorithm>
#include <iterator>

namespace core {
namespace {

template <class T>
void append(std::vector<T>& to, std::vector<T>& from) {
  to.insert(to.end(), std::make_move_iterator(from.begin()), std::make_move_iterator(from.end()));
}

}  // namespace

Plan& Plan::await(const Unknown& unknown) {
  waits.push_back(unknown.error);
  waits.back().kind = ErrorKind::unfinished;
  return *this;
}

Plan& Plan::require(const Unknown& unknown) {
  if (unknown.pending) {
    return await(unknown);
  }
  failures.push_back(unknown.error);
  return *this;
}

Plan& Plan::requeue_by(Time time) {
  requeue_at = std::min(requeue_at.value_or(time), time);
  return *this;
}

Plan& Plan::merge(Plan other) {
  append(steps, other.steps);
  append(events, other.events);
  append(waits, other.waits);
  append(failures, other.failures);
  append(notes, other.notes);
  append(next_phases, other.next_phases);
  append(controllers, other.controllers);
  return other.requeue_at ? requeue_by(*other.requeue_at) : *this;
}

bool Plan::is_settled() const {
  return steps.empty() && waits.empty() && failures.empty();
}

Plan Plan::of(Step step) {
  return {.steps = {std::move(step)}};
}

Plan Plan::waiting(Error wait) {
  return awaiting({std::move(wait)});
}

Plan Plan::awaiting(const Unknown& unknown) {
  Plan plan;
  plan.await(unknown);
  return plan;
}

Plan Plan::failing(Error failure) {
  return {.failures = {std::move(failure)}};
}

}  // namespace core
