#pragma once

#include <functional>
#include <memory>

#include "kubeio/base/time.hpp"

namespace kubeio {

/// Something under way: a timer, a request or a watch. Dropping the last copy cancels it, and no
/// callback of it runs afterwards. It may be dropped from inside its own callback, and must be
/// dropped before the loop and the Api that it came from.
using Pending = std::shared_ptr<void>;

/// The one thread's clock and timers: real in EventLoop, virtual in tests.
class Loop {
 public:
  Loop() = default;
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;
  virtual ~Loop() = default;

  /// The time of day as of the loop's start, advanced by a clock that never jumps.
  [[nodiscard]] virtual Time now() const = 0;

  /// Calls back once, and never before returning. Equal times fire in the order they were set.
  [[nodiscard]] virtual Pending after(Duration delay, std::function<void()> callback) = 0;

  /// Runs callbacks until `done` holds. False if SIGINT or SIGTERM came first; a later call runs
  /// on, so that a caller can tidy up.
  [[nodiscard]] virtual bool run_until(const std::function<bool()>& done) = 0;
};

}  // namespace kubeio
