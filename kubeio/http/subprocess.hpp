#pragma once

#include <string>
#include <vector>

#include "kubeio/meta/api.hpp"
#include "kubeio/os/event_loop.hpp"

namespace kubeio::remote {

struct Program {
  std::vector<std::string> arguments;  ///< The first is a path, or a name to look up in PATH.
  StringMap environment;
  bool use_stdin = false;
};

/// The reason of the error for a program that does not exist.
inline constexpr const char* k_not_installed = "NotInstalled";

/// Gives what the program prints, if it exits with 0. Its stderr is ours. Cancelling kills it,
/// and so does the end of `limit`.
/// An error's cause goes on from the program's name: "exited with 1".
[[nodiscard]] Pending run_program(EventLoop& loop, const Program& program, Duration limit,
                                  Reply<std::string> reply);

}  // namespace kubeio::remote
