// Regression tests for the bugs that seeds have found. Each is a fixed script, because a seed gives
// a different script whenever `random_script` changes.

#include <doctest/doctest.h>

#include "core/api/kinds.hpp"
#include "tests/simulation/scenario.hpp"

namespace {

using namespace simulation;

Incident on_control_plane(Duration at, Action fault, Duration lasts, const char* kind) {
  return {.at = at, .action = fault, .server = k_control_plane, .lasts = lasts, .kind = kind};
}

Incident by_user(Duration at, Action action, Names clusters = {}) {
  return {.at = at, .action = action, .app = "app", .clusters = std::move(clusters)};
}

/// Runs the script with late and lost watch events under several seeds, for a race that depends on
/// which watch is late.
void check_with_noise(Script script) {
  script.noise = {.late_event = 40, .lost_event = 5};
  for (script.seed = 1; script.seed <= 4; ++script.seed) {
    CAPTURE(script.seed);
    Simulation run(script);
    finish_and_check(run);
  }
}

TEST_CASE("evictions stay paused if one member recovers before another's failure has been seen") {
  Script script = scenario({ordered({.toleration = 0s})},
                           {{30s, Action::partition, "m1", 2min},
                            {30s, Action::partition, "m4", 2min},
                            {30s, Action::partition, "m5", 42s},
                            on_control_plane(65s, Action::slow_watch, 20s, "Cluster"),
                            {70s, Action::unhealthy, "m2", 1min}},
                           false, 5);
  script.members.at(1).pull = true;
  script.settings.status_update_frequency = script.settings.failure_threshold = 1s;
  script.settings.success_threshold = 0s;
  script.settings.failover_eviction_timeout = 15s;
  Simulation run(script);
  run.run_for(2min);
  CHECK(binding_spec_of(run.world, script.apps.front()).tasks.empty());
  finish_and_check(run);
}

TEST_CASE(
    "under Directly, a Work that is older than the eviction is repaired until it is deleted") {
  const App app{.name = "app",
                .strategy = Strategy::weighted,
                .clusters = {"m1", "m2", "m3"},
                .replicas = 3,
                .purges_directly = true};
  Simulation run(scenario({app},
                          {on_control_plane(29s, Action::lost_writes, 40s, "Work"),
                           {30s, Action::taint, "m3", 1min},
                           {45s, Action::taint, "m2", 1min},
                           {50s, Action::delete_copy, "m3", 0s, "app"}},
                          false, 3));
  run.run_for(49s);
  const Names before = uids_on(run.world, "m3");
  const BindingSpec binding_spec = binding_spec_of(run.world, app);
  REQUIRE(
      (binding_spec.names("m2") && binding_spec.names("m3") && !binding_spec.wants_work_in("m3")));
  run.run_for(2s);
  CHECK(uids_on(run.world, "m2").size() == 1);
  CHECK(uids_on(run.world, "m3").size() == 1);
  CHECK(uids_on(run.world, "m3") != before);
  finish_and_check(run);
}

// The dependency's Work is created and then deleted while the parent's binding is being recreated.
TEST_CASE("a dependency is propagated although its parent's binding is deleted and recreated") {
  Script script =
      scenario({ordered({.secret = true})}, {on_control_plane(1s, Action::lost_writes, 19s, "Work"),
                                             {15s, Action::core_cut_off, k_control_plane, 45s},
                                             by_user(20s, Action::delete_binding)});
  for (script.seed = 1; script.seed <= 4; ++script.seed) {
    CAPTURE(script.seed);
    Simulation run(script);
    finish_and_check(run);
    CHECK(uids_on(run.world, "m1").size() == 2);
  }
}

TEST_CASE("a Service stays where its workload is placed and has no Work yet") {
  // On a pull member a deleted Work is created again only after a delay, which lost writes prolong.
  const App app = ordered({.service = true, .ingress = true, .no_address_on = {"m2"}});
  Simulation run(scenario({app},
                          {{30s, Action::taint, "m1", 20s},
                           by_user(32s, Action::delete_binding),
                           on_control_plane(34s, Action::lost_writes, 1min, "Work")},
                          true));
  finish_and_check(run);
}

TEST_CASE("under Directly, a workload that fails on every member moves once") {
  in_both_modes([](bool pull) {
    App app = ordered({.application_purge = "Directly"});
    SUBCASE("it is never healthy") {
      app.never_healthy_on = {"m1", "m2"};
    }
    SUBCASE("it is slower than its toleration") {
      app.slow_on = {"m1", "m2"};
    }
    app.strategy = Strategy::one_of;
    Simulation run(scenario({app}, {}, pull));
    run.run_for(40s);
    const Names uids = uids_on(run.world, "m2");
    REQUIRE(uids.size() == 1);
    finish_and_check(run);
    CHECK(uids_on(run.world, "m2") == uids);
    CHECK(uids_on(run.world, "m1").empty());
  });
}

TEST_CASE(
    "under Directly, the claim that follows a workload is protected before the workload goes") {
  check_with_noise(scenario({ordered({.purges_directly = true, .volume = true})},
                            {{30s, Action::taint, "m1", 1min}}));
}

TEST_CASE("under Directly, the Work that an earlier binding has left is an old copy too") {
  check_with_noise(
      scenario({ordered({.purges_directly = true})},
               {{20s, Action::partition, "m1", 2min}, by_user(25s, Action::delete_binding)}));
}

TEST_CASE("a Work that disappeared while the core was cut off does not block a new Work") {
  check_with_noise(scenario({ordered({})},
                            {by_user(20s, Action::retarget, {"m2"}),
                             {20s + 50ms, Action::core_cut_off, k_control_plane, 10s},
                             by_user(25s, Action::retarget, {"m1"})},
                            true));
}

TEST_CASE(
    "a drain's task on a dependency ends with the cordon, once its workload has a new binding") {
  Simulation run(
      scenario({ordered({.secret = true, .never_healthy_on = {"m2"}})},
               {{.at = 30s, .action = Action::drain, .server = "m1", .lasts = 20s, .number = 120},
                by_user(60s, Action::delete_binding)}));
  run.run_for(80s);
  REQUIRE(uids_on(run.world, "m1").size() == 1);
  const Object uncordon(Json{{"spec", {{"taints", nullptr}}}});
  run.world.write(k_control_plane,
                  {core::Verb::patch, {core::kinds::k_cluster, "", "m1"}, "", uncordon});
  run.run_for(5s);
  CHECK(uids_on(run.world, "m1").empty());
  finish_and_check(run);
}

TEST_CASE("a database stays if it owns its PVC through a kind that discovery omits") {
  in_both_modes([](bool pull) {
    Simulation run(scenario(
        {ordered({.kind = Kind::database, .owns_volume = true})},
        {{20s, Action::short_discovery, "m1", 2min}, {50s, Action::taint, "m1", 1min}}, pull));
    finish_and_check(run);
    CHECK(uids_on(run.world, "m1").size() == 2);
  });
}

TEST_CASE("a drain that is cancelled while its member is away leaves no task behind") {
  Script script = scenario(
      {ordered({})}, {{20s, Action::partition, "m1", 2min}, {1min, Action::drain, "m1", 10s}});
  script.settings.failover = false;
  Simulation run(script);
  finish_and_check(run);
  CHECK(binding_spec_of(run.world, run.world.script.apps.front()).tasks.empty());
}

TEST_CASE("a drain that began before the member had a Work can be cancelled too") {
  const App app = ordered({});
  Simulation run(scenario({app}, {on_control_plane(1s, Action::lost_writes, 1min, "Work"),
                                  {20s, Action::drain, "m1", 10s}}));
  finish_and_check(run);
  CHECK(binding_spec_of(run.world, app).tasks.empty());
  CHECK(uids_on(run.world, "m1").size() == 1);
}

TEST_CASE("a detach whose member goes down as its Cluster is deleted is finished by a rerun") {
  Simulation run(scenario({{.name = "app", .clusters = {"m1"}}},
                          {on_control_plane(25s, Action::lost_writes, 40s, "Cluster"),
                           {30s, Action::detach, "m1"},
                           {35s, Action::partition, "m1", 90s}}));
  finish_and_check(run);
  CHECK(uids_on(run.world, "m1").empty());
}

TEST_CASE("a detach takes Karmada's labels off a preserved object although the member goes down") {
  Simulation run(scenario({{.name = "app", .clusters = {"m1"}, .preserve = true}},
                          {on_control_plane(25s, Action::lost_writes, 40s, "Cluster"),
                           {30s, Action::detach, "m1"},
                           {35s, Action::partition, "m1", 90s}}));
  finish_and_check(run);
  CHECK(uids_on(run.world, "m1").size() == 1);
}

TEST_CASE("a claim that is made just after a pull member is cut off outlasts a failover") {
  const App app =
      ordered({.kind = Kind::database, .application_purge = "Gracefully", .owns_volume = true});
  for (auto cut = 5050ms; cut < 6s; cut += 200ms) {
    Simulation run(scenario({app}, {{cut, Action::partition, "m1", 24s}}, true));
    finish_and_check(run);
  }
}

TEST_CASE("a drain can be cancelled if the policy selects any one of several clusters") {
  const App app{.name = "app",
                .strategy = Strategy::one_of,
                .clusters = {"m1", "m2"},
                .never_healthy_on = {"m1", "m2"}};
  Simulation run(scenario({app}, {{30s, Action::drain, "m1", 10s}}));
  run.run_for(20s);
  const Names before = uids_on(run.world, "m1");
  REQUIRE(before.size() == 1);
  finish_and_check(run);
  CHECK(binding_spec_of(run.world, app).tasks.empty());
  CHECK(uids_on(run.world, "m1") == before);
}

TEST_CASE("a drain keeps its destination when a cluster of an earlier affinity recovers") {
  App app = ordered({});
  app.clusters = {"m3", "m2", "m1"};
  Simulation run(scenario({app},
                          {{1s, Action::taint, "m2", 20s},
                           {1s, Action::taint, "m3", 45s},
                           {30s, Action::core_cut_off, k_control_plane, 30s},
                           {35s, Action::drain, "m1", 2min}},
                          false, 3));
  finish_and_check(run);
  CHECK(binding_spec_of(run.world, app).targets.contains("m2"));
}

TEST_CASE("a cancelled drain takes back its request to try the first affinity again") {
  const App app = ordered({});
  Simulation run(scenario({app}, {{1s, Action::taint, "m1", 20s},
                                  {30s, Action::core_cut_off, k_control_plane, 60s},
                                  {35s, Action::drain, "m2", 10s}}));
  run.run_for(25s);
  const Names before = uids_on(run.world, "m2");
  REQUIRE(before.size() == 1);
  finish_and_check(run);
  CHECK(uids_on(run.world, "m2") == before);
}

TEST_CASE("application failover moves a Service only once if no member gives it an address") {
  Simulation run(scenario({{.name = "app",
                            .kind = Kind::load_balancer,
                            .strategy = Strategy::one_of,
                            .clusters = {"m1", "m2"},
                            .application_purge = "Gracefully",
                            .never_healthy_on = {"m1", "m2"}}},
                          {}));
  finish_and_check(run);
}

TEST_CASE("a copy is removed while neither its member nor the control plane lists its kind") {
  check_with_noise(scenario({ordered({})}, {{20s, Action::short_discovery, "m1", 2min},
                                            {20s, Action::short_discovery, k_control_plane, 2min},
                                            {25s, Action::core_crash, k_control_plane, 1s, "", 1},
                                            by_user(50s, Action::delete_template)}));
}

}  // namespace
