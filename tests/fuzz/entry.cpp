// libFuzzer's entry points. The variable FUZZ_TARGET names the target to run. If it is not set, the
// program lists the targets.
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <fstream>

#include "tests/fuzz/target.hpp"

namespace {

/// Returns the target that FUZZ_TARGET names, and writes its seeds to the folder FUZZ_CORPUS, if
/// set.
fuzz::Target choose_target() {
  const char* name = std::getenv("FUZZ_TARGET");
  const char* corpus = std::getenv("FUZZ_CORPUS");
  const auto targets = fuzz::all_targets();
  for (const auto& target : targets) {
    if (name != nullptr && target.name == name) {
      for (std::size_t i = 0; corpus != nullptr && i < target.seeds.size(); ++i) {
        std::ofstream(std::string(corpus) + "/seed-" + std::to_string(i)) << target.seeds[i];
      }
      return target;
    }
  }
  for (const auto& target : targets) {
    std::puts(target.name.c_str());
  }
  std::exit(name == nullptr ? 0 : 2);
}

const fuzz::Target& chosen_target() {
  static const fuzz::Target k_target = choose_target();
  return k_target;
}

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  chosen_target();
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  chosen_target().check({reinterpret_cast<const char*>(data), size});
  return 0;
}
