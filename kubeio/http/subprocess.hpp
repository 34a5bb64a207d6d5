#pragma once

#include <string>
#include <vector>

#include "kubeio/meta/api.hpp"
#include "kubeio/os/event_loop.hpp"

// Runs a child process on the event loop and collects its output, for exec credential plugins.
namespace kubeio::remote {

struct Program {
  /// The first argument is the program: a path, or a name to look up in PATH.
  std::vector<std::string> arguments;
  StringMap environment;
  bool use_stdin = false;
};

/// The `Error::reason` for a program that does not exist.
inline constexpr const char* k_not_installed = "NotInstalled";

/// Replies with the program's stdout if the program exits with 0. The program inherits stderr. It
/// is killed when the handle is destroyed, or after `limit`. An error's cause is worded to follow
/// the program's name: "exited with 1".
[[nodiscard]] CancelHandle run_program(EventLoop& loop, const Program& program, Duration limit,
                                       Reply<std::string> reply);

}  // namespace kubeio::remote
