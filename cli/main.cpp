#include <cerrno>
#include <string_view>

#include <mimalloc.h>
#include <unistd.h>

#include "cli/dispatch.hpp"
#include "kubeio/os/files.hpp"

namespace {

/// mimalloc's `new` aborts instead of throwing. No memory is left to build a report, so this writes
/// a fixed message.
void exit_if_out_of_memory(int error, void* /*context*/) {
  constexpr std::string_view k_message =
      "error: out of memory\n  next: raise the memory limit (ulimit -v, ulimit -d)\n";
  if (error == ENOMEM) {
    [[maybe_unused]] const auto written = write(STDERR_FILENO, k_message.data(), k_message.size());
    _exit(1);
  }
}

void handle_allocation_failures() {
  mi_register_error(exit_if_out_of_memory, nullptr);
}

/// Constructors in shared libraries allocate before `main` starts. A function in .preinit_array
/// runs before those constructors.
[[gnu::used,
  gnu::section(".preinit_array")]] void (*const k_before_libraries)() = handle_allocation_failures;

}  // namespace

// NOLINTNEXTLINE(bugprone-exception-escape): dispatch catches what a command throws.
int main(int argc, char** argv) {
  return cli::dispatch({.words = {argv, argv + argc},
                        .environment = kubeio::read_environment(),
                        .streams = cli::standard_streams()},
                       commands::all_commands());
}
