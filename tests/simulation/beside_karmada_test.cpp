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

}  // namespace
