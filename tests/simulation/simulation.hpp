#pragma once

#include <cstdint>
#include <cstdio>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "tests/simulation/auditor.hpp"
#include "tests/simulation/member_controllers.hpp"
#include "tests/simulation/world.hpp"

namespace simulation {

/// Plays a script: its faults, its users and their commands.
class Simulation {
 public:
  explicit Simulation(Script script, std::FILE* trace = nullptr);

  /// Stops early at a violation, and runs on until a command that has started has ended.
  void run_for(Duration duration);
  /// Plays the rest, ends the noise, waits for the writes to stop, and checks what is left.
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
  void act(const Incident& incident);
  void create(const App& app);
  void put(const ResourceType& type, const Object& object);
  void put_policies(const App& app);
  void queue(Run run, Duration delay);
  void run_command(const Run& run);
  void follow_failure(Run run, const core::Error& error);

  Auditor m_auditor;
  MemberControllers m_members;
  std::vector<App> m_apps;  ///< As their users have left them so far.
  std::deque<Run> m_due;
  std::deque<Incident> m_amended;  ///< Commands that are run again with another flag.
  int m_queued = 0;                ///< Runs that are due, or will be.
  Time m_last_incident;
  Time m_last_write;
  int m_writes = 0;
  int m_revisions = 0;
};

/// Names the violation, and says how to see it again.
[[nodiscard]] std::string describe(const Violation& violation, std::uint64_t seed);

}  // namespace simulation
