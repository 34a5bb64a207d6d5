#include "core/controllers/manager/run_once.hpp"

#include <set>

#include "core/api/kinds.hpp"

namespace core {
namespace {

/// How long the controllers must stay idle. This leaves time for the effects of their writes to
/// arrive, such as deletions by the garbage collector.
constexpr Duration k_idle_period = 300ms;

/// Collects the controllers' writes and notes in an `Outcome`, which the driver builds only for
/// jobs. Writes to Leases are left out.
class OutcomeCollector final : public Progress {
 public:
  explicit OutcomeCollector(Progress& next) : m_next(next) {}

  void step_done(const std::string& task, const Step& step) override {
    if (step.write.ref.type != kinds::k_lease) {
      outcome.steps.push_back(step);
      m_next.step_done(task, step);
    }
  }
  void step_failed(const std::string& task, const Step& step, const Error& error) override {
    m_next.step_failed(task, step, error);
  }
  void waiting(const std::string& task, const std::vector<Error>& waits) override {
    m_next.waiting(task, waits);
  }
  void noted(const std::string& task, const Note& note) override {
    outcome.notes.push_back(note);
    m_next.noted(task, note);
  }

  Outcome outcome;

 private:
  Progress& m_next;
};

/// Removes duplicate waits, since many objects can wait for one unreachable member with the same
/// message. Marks the rest as unfinished work.
std::vector<Error> distinct(std::vector<Error> waits) {
  std::set<std::string> seen;
  std::erase_if(waits, [&](const Error& wait) {
    return !seen.insert(wait.cluster + '\n' + wait.object + '\n' + wait.cause).second;
  });
  for (Error& wait : waits) {
    wait.kind = ErrorKind::unfinished;
  }
  return waits;
}

std::vector<Error> run_until_quiet(kubeio::Loop& loop, Driver& driver,
                                   const LeaderElector& election, const Outcome& so_far,
                                   const RunOnceOptions& options) {
  const Time deadline = loop.now() + options.limit;
  bool has_led = false;
  const auto is_barred = [&] {
    has_led = has_led || election.is_leader_at(loop.now());
    return !has_led && election.other_leader();
  };
  bool was_quiet = false;
  while (true) {
    const std::size_t steps = so_far.steps.size();
    if (!loop.sleep(k_idle_period, is_barred)) {
      return {kubeio::interrupted_error()};
    }
    if (is_barred()) {
      Error error = *election.other_leader();
      error.kind = ErrorKind::refused;
      error.cause += ", which is doing this work already";
      error.next = "stop that process first, or run reconcile --watch to wait as a standby";
      return {error};
    }
    const bool is_quiet = election.is_leader_at(loop.now()) && driver.is_idle() &&
                          (options.dry_run || driver.waits().empty());
    if (is_quiet && was_quiet && steps == so_far.steps.size()) {
      return distinct(driver.waits());
    }
    was_quiet = is_quiet;
    if (!is_quiet && loop.now() >= deadline) {
      auto waits = driver.waits();
      if (waits.empty()) {
        waits.push_back({.cause = "there was still work to do when --wait ran out"});
      }
      return distinct(std::move(waits));
    }
  }
}

}  // namespace

Outcome run_controllers_once(kubeio::Loop& loop, const kubeio::Connector& connector,
                             const Connection& control_plane, Progress& progress,
                             const StartControllers& start, const RunOnceOptions& options) {
  OutcomeCollector collector(progress);
  Driver driver(loop, connector, collector);
  driver.connect(k_control_plane, control_plane);
  const auto elected = start(driver);
  for (Error& error : run_until_quiet(loop, driver, *elected, collector.outcome, options)) {
    if (options.dry_run && error.kind == ErrorKind::unfinished) {
      collector.noted("", {.cluster = error.cluster,
                           .object = error.object,
                           .reason = "a real run would wait: " + error.cause});
    } else {
      collector.outcome.errors.push_back(std::move(error));
    }
  }
  static_cast<void>(driver.run(Job{"shutdown", {elected->step_down()}}));
  return std::move(collector.outcome);
}

}  // namespace core
