#pragma once

#include <functional>
#include <memory>

#include "kubeio/os/loop.hpp"

// The event loop that runs on the real clock and real file descriptors.
namespace kubeio {

/// Runs timers, and waits for signals, child processes' pipes and all server connections. While an
/// `EventLoop` exists, SIGINT and SIGTERM make `run_until` return instead of ending the process.
class EventLoop final : public Loop {
 public:
  EventLoop();
  ~EventLoop() override;

  [[nodiscard]] Time now() const override;
  [[nodiscard]] CancelHandle after(Duration delay, std::function<void()> callback) override;
  [[nodiscard]] bool run_until(const std::function<bool()>& done) override;

  /// Calls `callback` with the `poll` flags that are set, each time `fd` is ready for one of
  /// `events`.
  [[nodiscard]] CancelHandle when_ready(int fd, short events, std::function<void(short)> callback);
  /// Makes the loop sleep for `duration` the next time that no timer is due, before it polls. Input
  /// accumulates meanwhile, and is then read in one batch.
  void delay_next_poll(Duration duration);

 private:
  struct State;
  std::unique_ptr<State> m_state;
};

}  // namespace kubeio
