#pragma once

#include <functional>
#include <string>
#include <vector>

#include "tests/faults/fleet.hpp"

// The fault matrix, which injects every fault at every request of a command, and checks the exit
// code and the fleet's state. See "The fault matrix" in docs/reliability.md.
namespace faults {

/// The command that a scenario tests, and how to check it. Command lines have the form that
/// `Fleet::run` takes.
struct TestedCommand {
  std::string line;
  std::string rerun_args;  ///< Extra arguments for the rerun after a broken run.
  std::string undo;        ///< A command that must restore the initial state after a broken run.
  std::function<void(const Program&)> check;  ///< The scenario's own checks after every run.
  /// Part of the error that a rerun may fail with if nothing is left to do. Empty if a rerun must
  /// always succeed.
  std::string already_done_error;
  /// Prefixes of the `FleetSnapshot` keys to ignore when states are compared. `check` covers those
  /// objects.
  Words ignored_keys;
  /// The keys of the objects that the command changes and then changes back. A broken run may leave
  /// these changed, until the rerun.
  Words restored_keys;
  bool is_refused = false;      ///< Without a fault, the command refuses, and exits with 3.
  bool is_rolled_back = false;  ///< Without a fault, it undoes its own writes, and exits with 1.
  Duration rerun_after{};       ///< How long a rerun must wait, such as for a killed run's Leases.
  /// If set, only these requests get faults. Another scenario must cover the command's other ones.
  std::function<bool(const Request&)> selects;
};

struct Scenario {
  std::string name;
  std::function<TestedCommand(Fleet&)> prepare;
};

/// Which cases to run. A field that is left at its default selects all. If both fields are set,
/// that one case is traced.
struct Selection {
  std::size_t request = 0;  ///< The request's number, counted from 1.
  std::string fault;
};

struct MatrixResult {
  std::size_t requests = 0;
  std::size_t cases = 0;
  Words failures;  ///< A line for each failure. It starts with the case, such as "12:kill".
};

/// Runs the scenario's command without a fault, and then again with each fault at each request.
/// Each case runs in a fork of this program, which is made when the case's request arrives.
[[nodiscard]] MatrixResult run_matrix(const std::vector<commands::Command>& commands,
                                      const Scenario& scenario, const Selection& selection = {});

}  // namespace faults
