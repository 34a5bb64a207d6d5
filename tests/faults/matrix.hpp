#pragma once

#include <functional>
#include <string>
#include <vector>

#include "tests/faults/fleet.hpp"

namespace faults {

/// The command of a scenario, and what is particular to it. Lines are as for `Fleet::run`.
struct Trial {
  std::string line;
  std::string rerun;                          ///< More arguments for the run that finishes it.
  std::string undo;                           ///< A command that takes a broken run back.
  std::function<void(const Program&)> check;  ///< Requires what else holds after any run.
  std::string done_already;  ///< The error of a rerun that finds nothing left, if it has one.
  Words uncompared;          ///< The starts of the keys of objects that only `check` judges.
  bool is_refused = false;   ///< Undisturbed, it exits with 3.
  Duration rerun_after{};    ///< How long a killed run keeps another from starting.
};

struct Scenario {
  std::string name;
  std::function<Trial(Fleet&)> prepare;
};

/// Which cases to run. What is left empty does not narrow them, and a single case is traced.
struct Selection {
  std::size_t request = 0;  ///< From 1.
  std::string fault;
};

struct Tally {
  std::size_t requests = 0;
  std::size_t cases = 0;
  Words failures;  ///< A line each, which starts with the case: "12:kill".
};

/// Runs the scenario's command undisturbed, and then again with each fault at each request. Each
/// case is a fork of this program, made as its request arrives.
[[nodiscard]] Tally run_matrix(const std::vector<commands::Command>& commands,
                               const Scenario& scenario, const Selection& selection = {});

}  // namespace faults
