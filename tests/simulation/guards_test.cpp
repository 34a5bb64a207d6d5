// Turns off each guard in turn, to show that the guard is needed and that the auditor notices its
// absence.

#include <doctest/doctest.h>

#include "tests/simulation/scenario.hpp"

namespace {

using namespace simulation;
using core::Guards;

struct Case {
  const char* name;
  bool Guards::*guard;
  Guarantee guarantee;
  Script script;  ///< A script that violates `guarantee` unless the guard is on.
};

Script without_failover(Script script) {
  script.settings.failover = false;
  return script;
}

std::vector<Case> cases() {
  using enum Action;
  const App plain = ordered({});
  const App pinned{.name = "app", .clusters = {"m1"}};
  const Incident outage{30s, partition, "m1", 2min};
  const Incident maintenance{30s, taint, "m1", 2min};
  const Incident deletion{.at = 90s, .action = delete_template, .app = "app"};
  return {
      {"failover off", &Guards::respects_failover_gate, Guarantee::failover_off,
       without_failover(scenario({plain}, {outage}))},
      {"unknown is not absent", &Guards::unknown_is_not_absent, Guarantee::unknown_is_not_absent,
       scenario({pinned}, {{30s, empty_discovery, "m1", 2min}})},
      {"destination", &Guards::needs_destination, Guarantee::destination,
       scenario({pinned}, {outage})},
      {"replacement", &Guards::make_before_break, Guarantee::make_before_break,
       scenario({ordered({.never_healthy_on = {"m2"}})}, {maintenance})},
      {"judged afresh", &Guards::reassesses_on_recovery, Guarantee::reassessed_on_recovery,
       scenario({plain}, {outage})},
      {"nothing dangles", &Guards::deletes_on_recovery, Guarantee::nothing_left_behind,
       scenario({pinned}, {outage, deletion})},
      {"pause", &Guards::pauses_when_most_are_unready, Guarantee::pause,
       scenario({plain}, {outage, {10s, partition, "m3", 3min}, {10s, partition, "m4", 3min}},
                false, 4)},
      {"only ours", &Guards::changes_only_managed_objects, Guarantee::only_managed_objects,
       scenario({ordered({.unmanaged_on = {"m1"}})}, {})},
      {"recorded reason", &Guards::emits_deletion_events, Guarantee::recorded_reason,
       scenario({plain}, {deletion})},
      {"data", &Guards::keeps_data, Guarantee::data,
       scenario({ordered({.kind = Kind::database, .owns_volume = true})}, {maintenance})},
      {"wholeness", &Guards::keeps_applications_whole, Guarantee::wholeness,
       scenario({ordered({.config = true, .service = true, .never_healthy_on = {"m2"}})},
                {maintenance})},
      {"finished Jobs", &Guards::leaves_finished_jobs, Guarantee::finished_jobs,
       scenario({ordered({.kind = Kind::job, .runs_for = 1s})}, {maintenance})}};
}

bool breaks_without_guard(const Case& one, Script script) {
  script.settings.guards.*one.guard = false;
  const auto violation = Simulation(std::move(script)).finish();
  return violation && violation->guarantee == one.guarantee;
}

TEST_CASE("each guard's script passes, and violates that guard's rule once the guard is off") {
  REQUIRE(cases().size() == sizeof(Guards) / sizeof(bool));
  for (const Case& one : cases()) {
    SUBCASE(one.name) {
      Simulation run(one.script);
      finish_and_check(run);
      CHECK(breaks_without_guard(one, one.script));
    }
  }
}

TEST_CASE("the seeds find each missing guard too") {
  constexpr std::uint64_t k_seeds = 1000;
  for (const Case& one : cases()) {
    SUBCASE(one.name) {
      std::uint64_t seed = 1;
      while (seed <= k_seeds && !breaks_without_guard(one, random_script(seed))) {
        ++seed;
      }
      CAPTURE(seed);
      REQUIRE(seed <= k_seeds);
      Simulation run(random_script(seed));
      finish_and_check(run);
    }
  }
}

}  // namespace
