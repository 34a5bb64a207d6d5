#include "core/api/kinds.hpp"
#include "tests/simulation/scenario.hpp"

// Fixed scripts in which `guard` runs beside Karmada's rules.
namespace {

using namespace simulation;

TEST_CASE("an outage deletes a pinned application under Karmada's rules, unless guard runs") {
  in_both_modes([](bool pull) {
    const App pinned{.name = "app", .clusters = {"m1"}, .secret = true, .volume = true};
    const Incident outage{.at = 30s, .action = Action::partition, .server = "m1", .lasts = 150s};
    Script script = beside_karmada(scenario({pinned}, {outage}, pull));

    Simulation guarded(script);
    guarded.run_for(25s);
    const Names before = uids_on(guarded.world, "m1");
    CHECK(before.size() == 3);
    finish_and_check(guarded);
    CHECK(uids_on(guarded.world, "m1") == before);

    script.guards = 0;
    const std::string loss = Simulation(script).finish().value_or(Violation()).what;
    CHECK(loss.starts_with("Karmada deletes"));
  });
}

TEST_CASE("two members that were evicted in turn both keep their copies, whichever returns first") {
  for (const Strategy strategy :
       {Strategy::everywhere, Strategy::weighted, Strategy::dynamic, Strategy::aggregated}) {
    for (const Duration first_lasts : {150s, 250s}) {
      CAPTURE(static_cast<int>(strategy));
      CAPTURE(first_lasts / 1s);
      const App app{.name = "app",
                    .strategy = strategy,
                    .clusters = {"m1", "m2"},
                    .replicas = 4,
                    .never_healthy_on = {"m1", "m2"}};
      const Incident first{.at = 30s, .server = "m1", .lasts = first_lasts};
      const Incident second{.at = 90s, .server = "m2", .lasts = 140s};
      Simulation guarded(beside_karmada(scenario({app}, {first, second})));
      guarded.run_for(25s);
      const Names on_m1 = uids_on(guarded.world, "m1");
      const Names on_m2 = uids_on(guarded.world, "m2");
      finish_and_check(guarded);
      CHECK(uids_on(guarded.world, "m1") == on_m1);
      // An aggregated workload starts on m1 alone, so m2 has no copy to keep.
      CHECK(on_m2.empty() == (strategy == Strategy::aggregated));
      CHECK((on_m2.empty() || uids_on(guarded.world, "m2") == on_m2));
    }
  }
}

TEST_CASE("a late guard puts back a divided copy that an override has scaled to zero") {
  const App app{.name = "app",
                .strategy = Strategy::weighted,
                .clusters = {"m1", "m2"},
                .replicas = 4,
                .never_healthy_on = {"m2"},
                .zero_replicas_on = {"m1"}};
  Simulation guarded(beside_karmada(scenario(
      {app}, {{.at = 29s, .action = Action::core_cut_off, .server = k_control_plane, .lasts = 140s},
              {.at = 30s, .server = "m1", .lasts = 200s}})));
  finish_and_check(guarded);
  CHECK(binding_spec_of(guarded.world, app).targets.contains("m1"));
}

TEST_CASE("an Ingress stays while its returning member still has the taints of the outage") {
  for (std::uint64_t seed = 1; seed <= 20; ++seed) {
    CAPTURE(seed);
    const App app = ordered({.purges_directly = true,
                             .application_purge = "Gracefully",
                             .service = true,
                             .ingress = true,
                             .no_address_on = {"m1"}});
    Script script = beside_karmada(scenario({app}, {{.at = 15s, .server = "m1", .lasts = 70s}}));
    script.seed = seed;
    Simulation guarded(script);
    finish_and_check(guarded);
  }
}

TEST_CASE("a copy survives a taint on a member that is down, but still counts as Ready") {
  int recreated_works = 0;
  for (std::uint64_t seed = 1; seed <= 60; ++seed) {
    CAPTURE(seed);
    const App app{.name = "app", .kind = Kind::config_map, .clusters = {"m1", "m2"}};
    Script script = beside_karmada(
        scenario({app}, {{.at = 29800ms, .action = Action::partition, .server = "m1", .lasts = 6s},
                         {.at = 30s, .action = Action::taint, .server = "m1", .lasts = 40s}}));
    script.seed = seed;
    Simulation guarded(script);
    const auto work_uid = [&] {
      return guarded.world.control_plane().list({core::kinds::k_work, "karmada-es-m1"}).at(0).uid();
    };
    guarded.run_for(25s);
    const Names before = uids_on(guarded.world, "m1");
    const std::string first_work = work_uid();
    finish_and_check(guarded);
    CHECK(uids_on(guarded.world, "m1") == before);
    recreated_works += work_uid() == first_work ? 0 : 1;
  }
  CHECK(recreated_works > 0);
}

TEST_CASE(
    "under Directly, a late guard keeps the old copy while the replacement's member is down") {
  const App app = ordered({.toleration = 60s, .purges_directly = true});
  Simulation guarded(beside_karmada(scenario(
      {app},
      {{.at = 29s, .action = Action::core_cut_off, .server = k_control_plane, .lasts = 140s},
       {.at = 30s, .server = "m1", .lasts = 200s},
       {.at = 205s, .server = "m2", .lasts = 50s}},
      false, 5)));
  guarded.run_for(25s);
  const Names before = uids_on(guarded.world, "m1");
  guarded.run_for(225s);
  CHECK(binding_spec_of(guarded.world, app).tasks["m1"].reason == "ReplacementStarted");
  CHECK(uids_on(guarded.world, "m1") == before);
  finish_and_check(guarded);
  CHECK(uids_on(guarded.world, "m1").empty());
}

}  // namespace
