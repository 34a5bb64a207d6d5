#pragma once

#include <string>
#include <utility>
#include <vector>

#include <doctest/doctest.h>

#include "tests/simulation/simulation.hpp"

// Helpers for the tests that write a fixed script, instead of generating one from a seed.
namespace simulation {

/// A script with failover on, and members m1, m2 and so on that all have the same sync mode. The
/// applications are created after 5 s.
inline Script scenario(std::vector<App> apps, std::vector<Incident> incidents, bool pull = false,
                       int members = 2) {
  Script script{.settings = fast_settings(true), .incidents = std::move(incidents)};
  for (int i = 1; i <= members; ++i) {
    script.members.push_back({"m" + std::to_string(i), pull});
  }
  for (const App& app : apps) {
    script.incidents.push_back({.at = 5s, .action = Action::create, .app = app.name});
  }
  script.apps = std::move(apps);
  return script;
}

/// Names the application "app", and places it on m1, or on m2 if m1 cannot take it.
inline App ordered(App app) {
  app.name = "app";
  app.strategy = Strategy::in_order;
  app.clusters = {"m1", "m2"};
  return app;
}

/// The UIDs of the applications' copies on a member, and of the PVCs created there for them.
inline Names uids_on(World& world, const std::string& member) {
  Names uids;
  for (const App& app : world.script.apps) {
    std::vector<ObjectRef> refs{own_claim_ref(app)};
    for (const Part& part : parts_of(app)) {
      refs.push_back(part.ref);
    }
    for (const ObjectRef& ref : refs) {
      if (const auto copy = world.server(member).get(ref)) {
        uids.push_back(copy->uid());
      }
    }
  }
  return uids;
}

inline BindingSpec binding_spec_of(World& world, const App& app) {
  return read_binding_spec(world.control_plane().get(binding_of(workload_ref(app))));
}

/// Runs the simulation to its end, and fails the test if there is any violation.
inline void finish_and_check(Simulation& run) {
  CHECK(run.finish().value_or(Violation()).what == "");
}

inline void in_both_modes(void (*test)(bool pull)) {
  SUBCASE("push") {
    test(false);
  }
  SUBCASE("pull") {
    test(true);
  }
}

}  // namespace simulation
