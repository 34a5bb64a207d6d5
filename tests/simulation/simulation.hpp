#pragma once

#include <cstdint>
#include <cstdio>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "tests/simulation/auditor.hpp"
#include "tests/simulation/hold_auditor.hpp"
#include "tests/simulation/member_controllers.hpp"
#include "tests/simulation/world.hpp"

// One run of the simulation, from a script to the first violation, if there is one. See "The
// simulation" in docs/contributing.md.
namespace simulation {

/// Runs a script's faults, users' changes and commands, and audits every write.
class Simulation {
 public:
  explicit Simulation(Script script, std::FILE* trace = nullptr);

  /// Runs for `duration`, and then until any running command has ended. Stops early at a violation.
  void run_for(Duration duration);
  /// Runs the rest of the script, ends the noise, waits for the writes to stop, and checks the
  /// final state.
  [[nodiscard]] std::optional<Violation> finish();

  World world;

 private:
  /// One run of a command.
  struct Run {
    const Incident* incident = nullptr;
    bool cancels = false;
  };

  void on_change(const Change& change);
  void begin(const Incident& incident);
  void set_fault(const Incident& incident, bool on);
  void apply_incident(const Incident& incident);
  void create(const App& app);
  void put(const ResourceType& type, const Object& object);
  void put_policies(const App& app);
  void queue(Run run, Duration delay);
  void run_command(const Run& run);
  void rerun_after_failure(Run run, const core::Error& error);

  Auditor m_auditor;
  HoldAuditor m_holds;
  MemberControllers m_members;
  std::vector<App> m_apps;  ///< The applications, with the users' changes so far.
  std::deque<Run> m_due;
  std::deque<Incident> m_amended;  ///< Commands that are run again with another flag.
  int m_queued = 0;                ///< The number of runs that are due or scheduled.
  Time m_last_incident;
  Time m_last_write;
  int m_writes = 0;
  int m_revisions = 0;
};

/// Describes the violation, with the command that replays its seed.
[[nodiscard]] std::string describe(const Violation& violation, std::uint64_t seed,
                                   bool has_guard = false);

}  // namespace simulation
