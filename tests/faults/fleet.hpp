#pragma once

#include <list>
#include <string>
#include <vector>

#include "core/engine/memory/virtual_loop.hpp"
#include "tests/faults/kubelet.hpp"

// The fleet in memory that the fault matrix and the tests in operations/ run commands against.
namespace faults {

/// A control plane and two members in memory, under a virtual clock, with Karmada's APIs installed
/// and the core running. No member is attached at first.
class Fleet {
 public:
  explicit Fleet(std::vector<commands::Command> commands);

  /// Adds a server. A `FleetSnapshot` covers only the control plane and the first two members.
  ApiServer& add(const std::string& name);

  /// Runs a command to its end. In `line`, `@NAME` stands for a server's kubeconfig.
  const Program& run(const std::string& line, FaultInjector injector = nullptr);
  /// Like `run`, but throws a `Violation` unless the command succeeds.
  const Program& run_or_throw(const std::string& line);

  /// Creates the objects of some YAML documents.
  static void create(ApiServer& server, const std::string& yaml);
  /// Starts `reconcile --watch` with these flags. The core must have been stopped.
  void start_core(const std::string& flags = "", FaultInjector injector = nullptr);
  void stop_core();

  /// Runs until nothing but Leases and Events has been written for longer than the deletion of a
  /// namespace takes.
  void settle();
  void run_for(Duration duration) { m_loop.run_for(duration); }

  /// While tracing is on, every command, request of a command, write and report is printed.
  void trace(bool is_on) { m_is_traced = is_on; }
  void log(const std::string& line) const;

 private:
  struct Cluster {
    Cluster(kubeio::Loop& loop, const std::string& name);

    ApiServer server;
    Controllers controllers;
    MemoryFile kubeconfig;
  };

  Program& start(const std::string& line, FaultInjector injector);
  void await(const Program& program);

  core::VirtualLoop m_loop;
  Time m_began = m_loop.now();
  Time m_last_change;
  bool m_is_traced = false;
  std::vector<commands::Command> m_commands;
  Host m_host;
  std::list<Cluster> m_clusters;
  std::list<Kubelet> m_kubelets;
  std::list<Program> m_programs;
  Program* m_core = nullptr;

 public:
  ApiServer& control_plane;
  ApiServer& member1;
  ApiServer& member2;
};

/// The causes of a run's errors, on one line.
[[nodiscard]] std::string errors_of(const Program& program);

}  // namespace faults
