// Tests the four outages that the core was written to handle safely, with Karmada's default
// timings. The auditor also checks every write.

#include <algorithm>

#include <doctest/doctest.h>

#include "core/api/condition.hpp"
#include "core/api/kinds.hpp"
#include "tests/simulation/scenario.hpp"

namespace {

using namespace simulation;
namespace kinds = core::kinds;

/// A script with two members in the same sync mode. The applications are created once both members
/// are Ready.
Script script_of(bool pull, bool failover, std::vector<App> apps, std::vector<Incident> incidents) {
  for (const App& app : apps) {
    incidents.push_back({.at = 30s, .action = Action::create, .app = app.name});
  }
  return {.settings = {.failover = failover,
                       .no_execute_taint_eviction = true,
                       .failover_eviction_timeout = 1min},
          .members = {{"m1", pull}, {"m2", pull}},
          .apps = std::move(apps),
          .incidents = std::move(incidents)};
}

std::vector<App> pinned_apps() {
  return {{.name = "settings", .kind = Kind::config_map, .clusters = {"m1"}},
          {.name = "front", .kind = Kind::load_balancer, .clusters = {"m1"}},
          {.name = "web", .kind = Kind::deployment, .clusters = {"m1"}, .replicas = 2}};
}

std::string status_of(World& world, const std::string& condition) {
  const Object cluster = world.control_plane().get({kinds::k_cluster, "", "m1"}).value();
  return core::find_condition(cluster, condition).value().status;
}

/// Checks that all the pinned applications are bound to m1, and that no Work is terminating.
void check_nothing_moves(World& world) {
  for (const App& app : pinned_apps()) {
    const BindingSpec binding_spec = binding_spec_of(world, app);
    CHECK(binding_spec.targets.contains("m1"));
    CHECK(binding_spec.tasks.empty());
  }
  const auto works = world.control_plane().list({kinds::k_work, "karmada-es-m1"});
  CHECK(works.size() >= pinned_apps().size());
  CHECK(std::none_of(works.begin(), works.end(), std::mem_fn(&Object::is_terminating)));
}

TEST_CASE("objects pinned to a member keep their UIDs while it is unreachable for 15 minutes") {
  in_both_modes([](bool pull) {
    Simulation run(script_of(pull, true, pinned_apps(),
                             {{1min, pull ? Action::agent_down : Action::partition, "m1", 15min}}));
    run.run_for(1min);
    const Names uids = uids_on(run.world, "m1");
    REQUIRE(uids.size() == 3);
    run.run_for(14min);
    CHECK(status_of(run.world, "Ready") != "True");
    check_nothing_moves(run.world);
    finish_and_check(run);
    CHECK(uids_on(run.world, "m1") == uids);
  });
}

TEST_CASE("a graceful shutdown with partial discovery moves nothing, and blocks nothing later") {
  in_both_modes([](bool pull) {
    Script script = script_of(pull, true, pinned_apps(),
                              {{1min, Action::unhealthy, "m1", 2min},
                               {1min, Action::short_discovery, "m1", 2min},
                               {.at = 2min, .action = Action::create, .app = "late"}});
    script.apps.push_back({.name = "late", .clusters = {"m1"}});
    Simulation run(script);
    run.run_for(1min);
    const Names uids = uids_on(run.world, "m1");
    run.run_for(110s);
    CHECK(status_of(run.world, "CompleteAPIEnablements") == "False");
    check_nothing_moves(run.world);
    CHECK(uids_on(run.world, "m1") == uids);
    finish_and_check(run);
    Names after = uids_on(run.world, "m1");
    REQUIRE(after.size() == 4);
    after.pop_back();
    CHECK(after == uids);
  });
}

TEST_CASE("with failover off, empty discovery takes no cluster from a binding") {
  in_both_modes([](bool pull) {
    Simulation run(script_of(pull, false, pinned_apps(),
                             {{1min, Action::empty_discovery, "m1", 10min},
                              {.at = 2min, .action = Action::scale, .app = "web", .number = 5}}));
    run.run_for(1min);
    const Names uids = uids_on(run.world, "m1");
    REQUIRE(uids.size() == 3);
    run.run_for(9min);
    CHECK(status_of(run.world, "CompleteAPIEnablements") == "False");
    check_nothing_moves(run.world);
    finish_and_check(run);
    CHECK(uids_on(run.world, "m1") == uids);
  });
}

TEST_CASE("after a failover the old copy and its Secret go within 2 s of the member's return") {
  in_both_modes([](bool pull) {
    App job{.name = "job",
            .kind = Kind::flink,
            .strategy = Strategy::in_order,
            .clusters = {"m1", "m2"},
            .secret = true};
    std::vector<Incident> incidents{{1min, Action::partition, "m1", 20min}};
    SUBCASE("alone") {}
    SUBCASE("its binding is deleted meanwhile") {
      incidents.push_back({.at = 10min, .action = Action::delete_binding, .app = job.name});
    }
    SUBCASE("its template is deleted meanwhile") {
      incidents.push_back({.at = 10min, .action = Action::delete_template, .app = job.name});
    }
    SUBCASE("unless it is preserved") {
      incidents.push_back({.at = 10min, .action = Action::delete_template, .app = job.name});
      job.preserve = true;
    }
    Simulation run(script_of(pull, true, {job}, incidents));
    run.run_for(9min);
    const Names uids = uids_on(run.world, "m1");
    REQUIRE(uids.size() == 2);
    REQUIRE(uids_on(run.world, "m2").size() == 2);
    REQUIRE(run.world.loop.run_until([&] { return status_of(run.world, "Ready") == "True"; }));
    run.run_for(2s);
    CHECK(uids_on(run.world, "m1") == (job.preserve ? uids : Names()));
    finish_and_check(run);
  });
}

}  // namespace
