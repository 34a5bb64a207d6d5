// Tests restoring the control plane from a backup while the core and the agents keep running.

#include <doctest/doctest.h>

#include "core/api/kinds.hpp"
#include "core/election/leases.hpp"
#include "tests/simulation/scenario.hpp"

namespace {

using namespace simulation;

/// With `has_gap` the core and the agent lose their connections, and list again afterwards.
Script script_with_edits(std::uint64_t seed, bool has_gap) {
  const Names both{"m1", "m2"};
  Script script =
      scenario({{.name = "web", .clusters = both, .replicas = 2, .secret = true, .service = true},
                {.name = "db", .kind = Kind::stateful_set, .clusters = both, .owns_volume = true}},
               {{.at = 70s, .action = Action::edit, .app = "web"},
                {.at = 75s, .action = Action::edit, .app = "db"},
                {.at = 5min, .action = Action::edit, .app = "web"}});
  script.seed = seed;
  script.cores = 1 + static_cast<int>(seed % 2);
  script.members.back().pull = true;
  script.noise = {.late_event = 5, .lost_event = 1, .conflict = 2, .lost_reply = 2};
  if (has_gap) {
    script.incidents.push_back({89s, Action::core_cut_off, k_control_plane, 8s});
    script.incidents.push_back({89s, Action::partition, "m2", 8s});
  }
  return script;
}

void check_recovery(std::uint64_t seed, bool has_gap) {
  INFO("seed ", seed, has_gap ? ", with a gap" : "");
  Simulation run(script_with_edits(seed, has_gap));
  core::MemoryServer& control_plane = run.world.control_plane();
  run.run_for(1min);
  const Names uids[] = {uids_on(run.world, "m1"), uids_on(run.world, "m2")};
  REQUIRE(uids[1].size() == 5);
  const auto restore = control_plane.back_up();
  const Object filler = control_plane.get({core::kinds::k_namespace, "", "kube-system"}).value();
  for (int i = 0; i < 3000; ++i) {
    control_plane.put(core::kinds::k_namespace, filler);
  }
  run.run_for(30s + 100ms * static_cast<int>(seed));
  restore();
  run.run_for(3min);

  const auto leases = control_plane.list({core::kinds::k_lease});
  CHECK(leases.size() == 4);
  for (const Object& lease : leases) {
    INFO(lease.name());
    CHECK(core::lease_expiry(lease).value_or(Time()) > run.world.loop.now());
  }
  finish_and_check(run);
  CHECK(uids_on(run.world, "m1") == uids[0]);
  CHECK(uids_on(run.world, "m2") == uids[1]);
}

TEST_CASE("F3: after a restore the core and the agent recover unaided, and delete nothing") {
  for (std::uint64_t seed = 1; seed <= 6; ++seed) {
    check_recovery(seed, seed > 3);
  }
}

TEST_CASE("F3: what was created, moved or evicted after the backup stays on its member") {
  in_both_modes([](bool pull) {
    App moved = ordered({.secret = true});
    moved.name = "moved";
    Script script =
        scenario({ordered({.service = true}), moved},
                 {{.at = 65s, .action = Action::retarget, .app = "moved", .clusters = {"m2"}},
                  {70s, Action::taint, "m1", 30s},
                  {.at = 75s, .action = Action::create, .app = "late"}},
                 pull);
    script.apps.push_back({.name = "late", .clusters = {"m2"}});
    Simulation run(script);
    run.run_for(1min);
    const auto restore = run.world.control_plane().back_up();
    run.run_for(1min);
    const Names uids = uids_on(run.world, "m2");
    REQUIRE(uids.size() == 5);
    REQUIRE(uids_on(run.world, "m1").empty());
    restore();
    run.run_for(3min);
    CHECK(uids_on(run.world, "m1").size() == 4);
    CHECK(uids_on(run.world, "m2") == uids);
  });
}

}  // namespace
