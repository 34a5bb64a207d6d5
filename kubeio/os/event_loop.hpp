#pragma once

#include <functional>
#include <memory>

#include "kubeio/os/loop.hpp"

struct uv_loop_s;

// The event loop that runs on the real clock and real file descriptors, with libuv.
namespace kubeio {

/// Runs timers, and waits for signals, child processes and all server connections. While an
/// `EventLoop` exists, SIGINT and SIGTERM make `run_until` return instead of ending the process.
/// SIGPIPE is ignored from the first loop on.
///
/// Callbacks never run inside libuv, so a callback may throw, or run the loop again.
class EventLoop final : public Loop {
 public:
  /// Throws `std::system_error` if too few file descriptors are left. Descriptors 0 to 2 must be
  /// open, because libuv aborts when it closes one of those numbers.
  EventLoop();
  ~EventLoop() override;

  [[nodiscard]] Time now() const override;
  [[nodiscard]] CancelHandle after(Duration delay, std::function<void()> callback) override;
  [[nodiscard]] bool run_until(const std::function<bool()>& done) override;

  /// Calls `callback` with the `poll` flags that are set, each time `fd` is ready for one of
  /// `events`: POLLIN, POLLOUT or both. After an error, the flags are `events` and POLLERR. A
  /// descriptor has one watcher, so this call silences any earlier watcher of `fd`.
  [[nodiscard]] CancelHandle when_ready(int fd, short events, std::function<void(short)> callback);
  /// Makes the loop sleep for `duration` the next time that no timer is due, before it polls. Input
  /// accumulates meanwhile, and is then read in one batch.
  void delay_next_poll(Duration duration);

  /// libuv's loop, for other kinds of handle. Their callbacks must pass any work on to `after`.
  [[nodiscard]] uv_loop_s* libuv();

 private:
  struct State;
  std::unique_ptr<State> m_state;
};

}  // namespace kubeio
