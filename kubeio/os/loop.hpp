#pragma once

#include <functional>
#include <memory>

#include "kubeio/base/error.hpp"
#include "kubeio/base/time.hpp"

// The interface to the clock and timers, so that the same code runs on real and on virtual time.
namespace kubeio {

/// A handle to a running timer, request or watch. Destroying the last copy of the handle cancels
/// the operation, and none of its callbacks runs afterwards. The handle may be destroyed from
/// inside the operation's own callback. It must be destroyed before the `Loop` and the `Api` that
/// created it.
using CancelHandle = std::shared_ptr<void>;

/// The clock and timers of the program's only thread. They are real in `EventLoop`, and virtual in
/// tests and simulations.
class Loop {
 public:
  Loop() = default;
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;
  virtual ~Loop() = default;

  /// Returns the wall-clock time at which the loop started, plus the monotonic time since then.
  [[nodiscard]] virtual Time now() const = 0;

  /// Calls `callback` once after `delay`, and never before this function returns. Timers with the
  /// same deadline fire in the order in which they were set.
  [[nodiscard]] virtual CancelHandle after(Duration delay, std::function<void()> callback) = 0;

  /// Runs callbacks until `done` returns true. Returns false if SIGINT or SIGTERM arrives first.
  /// The loop can be run again after that, so that the caller can clean up.
  [[nodiscard]] virtual bool run_until(const std::function<bool()>& done) = 0;

  /// Runs callbacks for `duration`, or until `stop_early` returns true. Returns false if SIGINT or
  /// SIGTERM arrives first.
  [[nodiscard]] bool sleep(Duration duration, const std::function<bool()>& stop_early = {}) {
    bool is_over = false;
    const CancelHandle timer = after(duration, [&] { is_over = true; });
    return run_until([&] { return is_over || (stop_early && stop_early()); });
  }
};

/// The error for a wait that SIGINT or SIGTERM has ended.
[[nodiscard]] inline Error interrupted_error() {
  return {.kind = ErrorKind::interrupted, .cause = "interrupted"};
}

}  // namespace kubeio
