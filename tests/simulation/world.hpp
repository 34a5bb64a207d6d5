#pragma once

#include <cstdint>
#include <cstdio>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/engine/driver/driver.hpp"
#include "core/engine/memory/virtual_loop.hpp"
#include "tests/simulation/network.hpp"
#include "tests/simulation/objects.hpp"
#include "tests/simulation/states.hpp"

// The simulated fleet: API servers in memory, a virtual clock, and musterctl's processes.
namespace simulation {

/// A write that has changed an object other than a Lease.
struct Change {
  /// The process that wrote: a core, an agent or the command. Empty for a user and for a member's
  /// own controllers.
  std::string writer;
  std::string server;
  core::Verb verb = core::Verb::create;
  ObjectRef ref;
  std::optional<Object> before;
  std::optional<Object> after;

  [[nodiscard]] bool is_by_musterctl() const { return !writer.empty(); }
};

/// The servers of a script, and the real core and agents running against them.
class World {
 public:
  /// With `trace`, everything that happens is printed there.
  World(Script the_script, std::FILE* trace);

  [[nodiscard]] core::MemoryServer& server(const std::string& name) { return *m_servers.at(name); }
  [[nodiscard]] core::MemoryServer& control_plane() { return server(k_control_plane); }

  /// Makes a write as a user or a member's controller. A failure, such as a 404, is ignored.
  void write(const std::string& server, const kubeio::Write& write);
  void after(Duration delay, std::function<void()> action);

  /// Runs a command while everything else keeps running. The command is killed by a random crash,
  /// or when `is_over` returns true.
  void run_command(const std::function<void(core::Driver&)>& command,
                   const std::function<bool()>& is_over);

  /// Kills a process, and restarts it with empty caches after `lasts`.
  void stop(const std::string& process, Duration lasts);
  /// Lets the core's replicas make `writes` more writes, and kills the replica that makes the last
  /// one before it gets the reply. The replica restarts after `lasts`.
  void crash_core_after(int writes, Duration lasts) { m_crash = {writes, lasts}; }
  /// The process that the core's faults hit: the core, or `guard` if the core stands in for
  /// Karmada.
  [[nodiscard]] const char* process_under_test() const;
  void end_noise();

  [[nodiscard]] Time began() const { return m_began; }
  void log(const std::string& line);
  /// A hash of every line that has been logged, and of its time.
  [[nodiscard]] std::uint64_t hash() const { return m_hash; }
  /// What the running processes are waiting for, a line each.
  [[nodiscard]] Names waits() const;

  const Script script;
  core::VirtualLoop loop;
  Random random;
  Network network;
  std::function<void(const Change&)> on_change;

 private:
  struct Process {
    int stops = 0;  ///< The process runs while this is 0.
    int starts = 0;
    std::unique_ptr<core::Driver> driver;
  };
  struct Crash {
    int writes_left = 0;
    Duration lasts{};
  };

  void start(const std::string& process);
  [[nodiscard]] std::optional<Network::Written> serve(const Network::Route& route,
                                                      const kubeio::Write& write);
  Network::Written apply(const Network::Route& route, const kubeio::Write& write);

  std::FILE* m_trace;
  Time m_began = loop.now();
  std::uint64_t m_hash = 0;
  Crash m_crash;
  bool m_is_command_killed = false;
  core::Progress m_progress;
  std::map<std::string, std::unique_ptr<core::MemoryServer>> m_servers;
  std::map<std::string, Process> m_processes;
  std::vector<kubeio::CancelHandle> m_timers;
};

inline constexpr const char* k_core = "core";
inline constexpr const char* k_second_core = "core-2";
inline constexpr const char* k_guard = "guard";
inline constexpr const char* k_second_guard = "guard-2";
inline constexpr const char* k_command = "command";

[[nodiscard]] inline std::string agent_of(const std::string& member) {
  return "agent-" + member;
}

}  // namespace simulation
