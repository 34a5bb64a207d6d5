// Tests the auditor, which must accept a write that is based on data up to 12 s old, and no older.
// These tests make the wrong writes themselves.

#include <doctest/doctest.h>

#include "core/api/kinds.hpp"
#include "tests/simulation/scenario.hpp"

namespace {

using namespace simulation;

TEST_CASE("the auditor objects to deleting a wanted Work, although it was unwanted long ago") {
  const App app = ordered({});
  Simulation run(
      scenario({app}, {{.at = 30s, .action = Action::retarget, .app = "app", .clusters = {"m2"}},
                       {.at = 35s, .action = Action::retarget, .app = "app", .clusters = {"m1"}}}));
  run.run_for(1min);
  const auto works = run.world.control_plane().list({core::kinds::k_work, "karmada-es-m1"});
  REQUIRE(works.size() == 1);
  run.world.write(k_control_plane, {core::Verb::remove, works.front().ref(core::kinds::k_work)});
  CHECK(run.finish().value_or(Violation()).what ==
        "the Work of app on m1 is deleted, though its binding wants it");
}

TEST_CASE("the auditor objects to a replacement that was healthy once, and is not now") {
  const App app = ordered({.kind = Kind::stateful_set, .owns_volume = true});
  Simulation run(scenario({app}, {{30s, Action::taint, "m1", 2min},
                                  {40s, Action::make_copy_unhealthy, "m2", 1min, "app"}}));
  Duration unhealthy_for = 0s;
  std::string expected_violation;
  SUBCASE("within 12 s only the claim is a reason to keep the old copy") {
    unhealthy_for = 11s;
    expected_violation = "the copy of app on m1 is let go with its data, and with no opt-in";
  }
  SUBCASE("after that the replacement is one too") {
    unhealthy_for = 13s;
    expected_violation = "the copy of app on m1 is let go before its replacement is healthy";
  }
  run.run_for(40s + unhealthy_for);
  const Object no_tasks(Json{{"spec", {{"gracefulEvictionTasks", nullptr}}}});
  run.world.write(k_control_plane,
                  {core::Verb::patch, binding_of(workload_ref(app)), "", no_tasks});
  CHECK(run.finish().value_or(Violation()).what == expected_violation);
}

}  // namespace
