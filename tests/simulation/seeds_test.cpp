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

}  // namespace
