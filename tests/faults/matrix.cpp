#include "tests/faults/matrix.hpp"

#include <algorithm>
#include <cstdio>

#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "kubeio/base/text.hpp"
#include "tests/faults/snapshot.hpp"

namespace faults {
namespace {

/// How long the core and Kubernetes may take to finish the work that a command has left to them.
constexpr Duration k_convergence_timeout = 40s;
/// The CPU limit of a fork, in seconds. It ends a case that loops without advancing virtual time.
constexpr rlim_t k_max_cpu_time = 120;

[[noreturn]] void end_fork() {
  std::fflush(stdout);
  _exit(0);
}

/// Removes the status from an entry of a `FleetSnapshot`. A process that cannot reach a member is
/// right to report the member as not Ready, so a changed status is no violation.
Json without_status(Json entry) {
  entry["says"].erase("status");
  return entry;
}

class Matrix {
 public:
  Matrix(const std::vector<commands::Command>& commands, const Scenario& scenario,
         Selection selection)
      : m_fleet(commands),
        m_snapshotter(m_fleet),
        m_tested(scenario.prepare(m_fleet)),
        m_selection(std::move(selection)) {
    m_fleet.settle();
    m_before = m_snapshotter.snapshot();
  }

  MatrixResult run() {
    const MemoryFile goal;
    in_fork([&] { record_goal(goal); });
    if (auto recorded = kubeio::parse_json(goal.content())) {
      m_goal = std::move(*recorded);
      inject_at_each_request();
    }
    m_result.failures = kubeio::split(kubeio::trim(m_failures.content()), '\n');
    return m_result;
  }

 private:
  /// Returns true in the child process. The parent waits for the child to end, and returns false.
  bool fork_and_wait() {
    std::fflush(stdout);
    const pid_t child = fork();
    if (child == 0) {
      const rlimit limit{k_max_cpu_time, k_max_cpu_time};
      setrlimit(RLIMIT_CPU, &limit);
      return true;
    }
    int status = -1;
    if (child < 0 || waitpid(child, &status, 0) != child || status != 0) {
      record(fmt::format("the program has crashed (wait status {})", status));
    }
    return false;
  }

  void record(const std::string& failure) const {
    m_failures.append(fmt::format("{}: {}\n", m_case, failure));
  }

  void checked(const std::function<void()>& checks) const {
    try {
      checks();
    } catch (const std::exception& violation) {
      record(violation.what());
    }
  }

  void in_fork(const std::function<void()>& checks) {
    if (fork_and_wait()) {
      checked(checks);
      end_fork();
    }
  }

  [[nodiscard]] int expected_exit_code() const {
    return m_tested.is_refused ? 3 : m_tested.is_rolled_back ? 1 : 0;
  }

  /// Runs the command without a fault, and writes the resulting state of the fleet to `goal`.
  void record_goal(const MemoryFile& goal) {
    const Program& program = m_fleet.run(m_tested.line);
    require(program.exit_code() == expected_exit_code(),
            fmt::format("it exits with {}: {}", program.exit_code(), errors_of(program)));
    run_scenario_check(program);
    m_fleet.settle();
    m_fleet.run_for(k_convergence_timeout);
    m_goal = m_snapshotter.snapshot();
    const bool changes_nothing = m_tested.is_refused || m_tested.is_rolled_back;
    require((m_goal == m_before) == changes_nothing,
            m_tested.is_refused       ? "a refusal has changed something"
            : m_tested.is_rolled_back ? "the rollback has left a change"
                                      : "the command changes nothing");
    goal.append(kubeio::to_text(m_goal));
    check_follow_ups();
  }

  void inject_at_each_request() {
    if (m_selection.request != 0 && !m_selection.fault.empty()) {
      m_fleet.trace(true);
    }
    checked([this] {
      const Program& program = m_fleet.run(
          m_tested.line, [this](const Request& request) { return fork_for_each_fault(request); });
      if (m_fault != Fault::none) {
        check_after_fault(program);
      }
    });
    if (m_fault != Fault::none) {
      end_fork();
    }
  }

  /// The `FaultInjector`. The parent process lets every request through, and forks once for each
  /// fault that applies to the request. Each child injects its one fault.
  Fault fork_for_each_fault(const Request& request) {
    const std::size_t number = ++m_result.requests;
    m_fleet.log(fmt::format("  {} {}", number, request.text));
    if (m_fault != Fault::none || (m_selection.request != 0 && m_selection.request != number) ||
        (m_tested.selects && !m_tested.selects(request))) {
      return Fault::none;
    }
    for (const Fault fault : request.faults()) {
      if (!m_selection.fault.empty() && m_selection.fault != name_of(fault)) {
        continue;
      }
      ++m_result.cases;
      m_case = fmt::format("{}:{} at {}", number, name_of(fault), kubeio::trim(request.text));
      m_fleet.log("FAULT " + m_case);
      if (fork_and_wait()) {
        return m_fault = fault;
      }
      m_fleet.trace(false);
    }
    return Fault::none;
  }

  void check_after_fault(const Program& program) {
    m_case += fmt::format(", exit {}", program.exit_code());
    const bool is_at_goal = check_exit(program);
    check_unrelated_objects();
    run_scenario_check(program);
    // If the fleet is in the goal state, `record_goal` has already run `check_follow_ups` from that
    // state.
    if (!is_at_goal) {
      check_follow_ups();
    }
  }

  /// Tries each thing that an operator may do next, in a fork of its own: a rerun at once, a later
  /// rerun, and the undo command.
  void check_follow_ups() {
    const std::string broken = m_case;
    const auto then = [&](const char* title, const std::function<void()>& follow_up) {
      m_case = broken + ", then " + title;
      m_fleet.log(std::string("THEN ") + title);
      in_fork([&] {
        follow_up();
        check_unrelated_objects();
      });
    };
    then("a rerun", [this] { check_rerun(); });
    then("a rerun after a while", [this] {
      m_fleet.settle();
      check_rerun();
    });
    if (!m_tested.undo.empty()) {
      then("the undo", [this] {
        m_fleet.run_or_throw(m_tested.undo);
        require_state(m_before, "not the state before the broken run");
      });
    }
  }

  /// Checks the exit code against the fleet's state. Returns true if the command reported complete
  /// success, and the fleet is as an undisturbed run leaves it.
  bool check_exit(const Program& program) {
    const int code = program.exit_code();
    const bool is_expected = code == expected_exit_code() || code == 1 || code == 3 || code == 4 ||
                             code == 5 || code == k_exit_killed ||
                             (code == 130 && m_fault == Fault::interrupt);
    const std::string errors = errors_of(program);
    require(is_expected && errors.find("internal error") == std::string::npos,
            "an exit that is not due: " + errors);
    const auto& notes = program.report.outcome.notes;
    if (code == 3) {
      const std::string changed =
          differences(m_before, m_snapshotter.snapshot(), m_tested.ignored_keys);
      require(changed.empty(), "a refusal has changed something: " + changed);
    } else if (code == 0 && std::none_of(notes.begin(), notes.end(), [](const core::Note& note) {
                 return note.kind == core::Note::Kind::remains;
               })) {
      require_state(m_goal, "not what exit 0 claims");
      return true;
    }
    return false;
  }

  void check_rerun() {
    m_fleet.run_for(m_tested.rerun_after);
    const Program& again =
        m_fleet.run(std::string(kubeio::trim(m_tested.line + " " + m_tested.rerun_args)));
    const std::string errors = errors_of(again);
    const bool is_done = !m_tested.already_done_error.empty() &&
                         errors.find(m_tested.already_done_error) != std::string::npos;
    require(again.exit_code() == expected_exit_code() || is_done,
            fmt::format("the rerun exits with {}: {}", again.exit_code(), errors));
    run_scenario_check(again);
    require_state(m_goal, "not the state of an undisturbed run");
  }

  void run_scenario_check(const Program& program) const {
    if (m_tested.check) {
      m_tested.check(program);
    }
  }

  /// Checks that each object which an undisturbed run keeps still has its UID, and that each object
  /// which such a run does not change is unchanged.
  void check_unrelated_objects() {
    const FleetSnapshot now = m_snapshotter.snapshot();
    const FleetSnapshot& goal = m_goal;
    for (const auto& [key, before] : m_before.items()) {
      if (goal[key]["uid"] == before["uid"] && now[key]["uid"] != before["uid"]) {
        throw Violation(key + " has been deleted, and an undisturbed run keeps it");
      }
      if (goal[key] == before && now[key] != before &&
          !kubeio::contains(m_tested.restored_keys, key) &&
          without_status(now[key]) != without_status(before)) {
        throw Violation("an undisturbed run leaves " + key +
                        " alone: " + differences({{key, before}}, {{key, now[key]}}, {}));
      }
    }
  }

  void require_state(const FleetSnapshot& wanted, const std::string& otherwise) {
    std::string found;
    for (Duration waited{}; waited < k_convergence_timeout; waited += 6s) {
      m_fleet.settle();
      found = differences(wanted, m_snapshotter.snapshot(), m_tested.ignored_keys);
      if (found.empty()) {
        return;
      }
    }
    throw Violation(otherwise + ": " + found);
  }

  Fleet m_fleet;
  Snapshotter m_snapshotter;
  TestedCommand m_tested;
  Selection m_selection;
  FleetSnapshot m_before;
  FleetSnapshot m_goal;
  MatrixResult m_result;
  MemoryFile m_failures;
  std::string m_case = "undisturbed";
  Fault m_fault = Fault::none;  ///< The fault that this fork has injected. None in the parent.
};

}  // namespace

MatrixResult run_matrix(const std::vector<commands::Command>& commands, const Scenario& scenario,
                        const Selection& selection) {
  try {
    return Matrix(commands, scenario, selection).run();
  } catch (const Violation& violation) {
    return {.failures = {std::string("setting up: ") + violation.what()}};
  }
}

}  // namespace faults
