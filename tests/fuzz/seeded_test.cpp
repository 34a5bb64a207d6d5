// Runs each fuzz target on a fixed sample of mutated seeds, as a unit test that needs no libFuzzer.

#include "tests/fuzz/target.hpp"
#include "tests/unit/kubeio/checks.hpp"

namespace fuzz {
namespace {

/// Returns a seed with a few small edits. Each edit deletes, changes or adds bytes, or inserts a
/// piece of a seed.
std::string mutant(const std::vector<std::string>& seeds, kubeio::test::Dice& dice) {
  std::string text = seeds[dice.below(seeds.size())];
  for (auto edits = dice.below(3) + 1; edits > 0; --edits) {
    const std::string& other = seeds[dice.below(seeds.size())];
    const auto from = dice.below(other.size());
    const std::string piece = dice.below(2) == 0
                                  ? other.substr(from, dice.below(12))
                                  : dice.text("019e.-+,:=!&*?#'\"\\[]{}()<> \t\r\n\x1b\xc3\xff", 2);
    const auto place = dice.below(text.size() + 1);
    text.replace(place, dice.below(3), piece);
  }
  return text;
}

TEST_CASE("each parser keeps its properties on seeded mutants of good input") {
  constexpr int k_mutants = 2000;
  for (const Target& target : all_targets()) {
    INFO(target.name);
    for (const auto& seed : target.seeds) {
      CHECK_MESSAGE(target.check(seed), seed);
    }
    kubeio::test::Dice dice;
    int accepted = 0;
    for (int i = 0; i < k_mutants; ++i) {
      const std::string input = mutant(target.seeds, dice);
      REQUIRE_NOTHROW_MESSAGE(accepted += target.check(input) ? 1 : 0, input);
    }
    // The sample is useful only if the parser accepts some of the inputs and rejects others.
    CHECK(accepted > k_mutants / 100);
    CHECK(accepted < k_mutants);
  }
}

}  // namespace
}  // namespace fuzz
