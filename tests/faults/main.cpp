// The program behind `./dev faults`. It runs the fault matrix for all scenarios, or for those
// named.

#include <algorithm>
#include <charconv>
#include <cstdio>

#include <fmt/core.h>

#include "kubeio/base/text.hpp"
#include "tests/faults/scenarios.hpp"

namespace {

using namespace faults;

int usage(const std::string& cause) {
  fmt::print(stderr,
             "{}\n\nUsage: fault_matrix [SCENARIO...] [[REQUEST]:[FAULT]]\n\n"
             "With both a request and a fault, as in 12:kill, it traces that case.\n\nScenarios:",
             cause);
  for (const Scenario& scenario : all_scenarios()) {
    fmt::print(stderr, " {}", scenario.name);
  }
  fmt::print(stderr, "\n");
  return 2;
}

int run(const std::vector<Scenario>& scenarios, const Selection& selection) {
  const auto commands = commands::all_commands();
  std::size_t cases = 0;
  std::size_t failures = 0;
  for (const Scenario& scenario : scenarios) {
    const MatrixResult result = run_matrix(commands, scenario, selection);
    for (const std::string& failure : result.failures) {
      fmt::print("FAILED {} {}\n", scenario.name, failure);
    }
    fmt::print("{:28} {:4} requests {:6} cases\n", scenario.name, result.requests, result.cases);
    cases += result.cases;
    failures += result.failures.size();
  }
  fmt::print("{}, {}\n", kubeio::counted(cases, "case"), kubeio::counted(failures, "failure"));
  if (failures > 0) {
    fmt::print("To trace one: ./dev faults SCENARIO REQUEST:FAULT\n");
    return 1;
  }
  return cases > 0 ? 0 : usage("There is no such case.");
}

}  // namespace

// NOLINTNEXTLINE(bugprone-exception-escape): an uncaught exception fails the test, as it should.
int main(int argc, char** argv) {
  const auto every = all_scenarios();
  std::vector<Scenario> chosen;
  Selection selection;
  for (const std::string& word : Words(argv + 1, argv + argc)) {
    if (const auto colon = word.find(':'); colon != std::string::npos) {
      const char* end = word.data() + colon;
      if (std::from_chars(word.data(), end, selection.request).ptr != end) {
        return usage(word + " does not start with a request's number.");
      }
      selection.fault = word.substr(colon + 1);
      continue;
    }
    const auto found = std::find_if(every.begin(), every.end(),
                                    [&](const Scenario& one) { return one.name == word; });
    if (found == every.end()) {
      return usage("There is no scenario " + word + ".");
    }
    chosen.push_back(*found);
  }
  return run(chosen.empty() ? every : chosen, selection);
}
