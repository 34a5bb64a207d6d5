#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <string_view>

// The process's standard streams, behind functions that tests can replace.
namespace cli {

struct Stream {
  /// Writes all of the text. Returns 0, or the `errno` of the failure.
  std::function<int(std::string_view)> write;
  bool is_terminal = false;
  /// If the stream is a regular file, takes all permissions on it from the group and from others.
  std::function<void()> make_private = [] {};
};

struct WindowSize {
  std::size_t columns = 80;
  std::size_t rows = 24;
};

struct Streams {
  Stream out;
  Stream err;
  int keyboard = -1;  ///< The file descriptor of stdin if it is a terminal, and otherwise -1.
  std::function<WindowSize()> window = [] { return WindowSize{}; };
  /// For shell completion. Detaches the process from its terminal, stdin and stderr, so that not
  /// even an exec credential plugin can prompt or print. After the given time the process exits
  /// with 0, even if it is blocked.
  std::function<void(std::chrono::milliseconds)> isolate_process = [](std::chrono::milliseconds) {};
};

/// Returns the real streams. After this call, a write to a closed pipe fails with EPIPE, and
/// SIGPIPE does not kill the process.
[[nodiscard]] Streams standard_streams();

}  // namespace cli
