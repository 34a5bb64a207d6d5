// The program behind `./dev simulate`. It runs many seeds on all CPUs, or replays one seed with a
// trace.

#include <algorithm>
#include <atomic>
#include <charconv>
#include <chrono>
#include <cstdlib>
#include <exception>

#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/simulation/simulation.hpp"

namespace {

using namespace simulation;

constexpr std::uint64_t k_progress_every = 5000;

bool passes(bool has_guard, std::uint64_t seed, std::FILE* trace) {
  std::optional<Violation> violation;
  try {
    violation =
        Simulation(has_guard ? random_guard_script(seed) : random_script(seed), trace).finish();
  } catch (const std::exception& error) {
    violation = {Guarantee::convergence, error.what()};
  }
  if (violation) {
    fmt::print("{}\n", describe(*violation, seed, has_guard));
    std::fflush(stdout);
  }
  return !violation;
}

/// The numbers of seeds that have been started and that have failed. All workers share the counts.
struct SeedCounts {
  std::atomic<std::uint64_t> taken = 0;
  std::atomic<std::uint64_t> failed = 0;
};

void take_seeds(bool has_guard, SeedCounts& counts, std::uint64_t first, std::uint64_t count) {
  for (std::uint64_t i = counts.taken++; i < count; i = counts.taken++) {
    if (i > 0 && i % k_progress_every == 0) {
      fmt::print(stderr, "{} of {}\n", i, count);
    }
    counts.failed += passes(has_guard, first + i, nullptr) ? 0 : 1;
  }
}

/// Runs the seeds in one forked process for each CPU, because the core is not thread-safe.
bool all_pass(bool has_guard, std::uint64_t first, std::uint64_t count) {
  const auto began = std::chrono::steady_clock::now();
  void* shared = ::mmap(nullptr, sizeof(SeedCounts), PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (shared == MAP_FAILED) {
    std::perror("simulate");
    return false;
  }
  SeedCounts& counts = *new (shared) SeedCounts;
  const long workers = std::max(::sysconf(_SC_NPROCESSORS_ONLN), 1L);
  for (long n = 0; n < workers; ++n) {
    if (::fork() == 0) {
      take_seeds(has_guard, counts, first, count);
      std::_Exit(0);
    }
  }
  for (int status = 0; ::wait(&status) > 0;) {
    if (status != 0) {
      fmt::print("a process crashed, at a seed below {}\n", first + counts.taken);
      ++counts.failed;
    }
  }
  const std::chrono::duration<double> took = std::chrono::steady_clock::now() - began;
  fmt::print("{} seeds from {} in {:.1f} s in {} processes: {} failed\n",
             std::min(count, counts.taken.load()), first, took.count(), workers,
             counts.failed.load());
  return counts.failed == 0 && counts.taken >= count;
}

std::optional<std::uint64_t> number(const std::string& text) {
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && *end == '\0' ? std::optional(value) : std::nullopt;
}

}  // namespace

int main(int argc, char** argv) {
  Names args(argv + 1, argv + argc);
  const bool has_guard = std::erase(args, "--guard") > 0;
  const auto second = args.size() == 2 ? number(args[1]) : 1;
  if (args.size() == 2 && args[0] == "--replay" && second) {
    return passes(has_guard, *second, stdout) ? 0 : 1;
  }
  const auto count = args.empty() ? 100'000 : number(args[0]);
  if (args.size() > 2 || !count || !second) {
    fmt::print(stderr, "Usage: simulate [--guard] [SEEDS [FIRST] | --replay SEED]\n");
    return 2;
  }
  return all_pass(has_guard, *second, *count) ? 0 : 1;
}
