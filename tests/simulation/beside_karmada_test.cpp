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

}  // namespace
