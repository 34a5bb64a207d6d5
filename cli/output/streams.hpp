#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <string_view>

namespace cli {

struct Stream {
  /// Writes all of the text. Gives 0, or the `errno` of the failure.
  std::function<int(std::string_view)> write;
  bool is_terminal = false;
};

struct WindowSize {
  std::size_t columns = 80;
  std::size_t rows = 24;
};

struct Streams {
  Stream out;
  Stream err;
  int keyboard = -1;  ///< The descriptor of stdin, if that is a terminal.
  std::function<WindowSize()> window = [] { return WindowSize{}; };
  /// Gives up all but stdout, so that not even an exec plugin can prompt or complain, and ends the
  /// process at the limit whatever it is blocked in.
  std::function<void(std::chrono::milliseconds)> withdraw = [](std::chrono::milliseconds) {};
};

/// This process's own. From now on a reader that goes away fails a write, and ends nothing.
[[nodiscard]] Streams standard_streams();

}  // namespace cli
