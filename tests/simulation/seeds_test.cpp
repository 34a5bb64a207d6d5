#include <doctest/doctest.h>

#include "tests/simulation/simulation.hpp"

namespace {

using namespace simulation;

TEST_CASE("a seed replays exactly, and another does not") {
  const auto hash_of = [](std::uint64_t seed) {
    Simulation run(random_script(seed));
    static_cast<void>(run.finish());
    return run.world.hash();
  };
  const std::uint64_t hash = hash_of(1);
  CHECK(hash_of(1) == hash);
  CHECK(hash_of(2) != hash);
}

TEST_CASE("seeds that once broke a guarantee pass") {
  // 565: a Directly eviction ended before the claim that followed it was protected.
  // 787, 2155: one overlooked the Work that an earlier binding had left.
  // 9528: a Work that had gone during an outage stayed in the cache, and kept its successor out.
  // 24673: a copy was left behind while both its member's and the hub's discovery omitted its kind.
  for (const std::uint64_t seed : {565, 787, 2155, 9528, 24673}) {
    CAPTURE(seed);
    CHECK(Simulation(random_script(seed)).finish().value_or(Violation()).what == "");
  }
}

}  // namespace
