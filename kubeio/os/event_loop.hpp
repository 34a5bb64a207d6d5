#pragma once

#include <functional>
#include <memory>

#include "kubeio/os/loop.hpp"

namespace kubeio {

/// The real loop: timers, signals, child processes' pipes and every server's connections.
/// While one exists, SIGINT and SIGTERM end `run_until` instead of the process.
class EventLoop final : public Loop {
 public:
  EventLoop();
  ~EventLoop() override;

  [[nodiscard]] Time now() const override;
  [[nodiscard]] Pending after(Duration delay, std::function<void()> callback) override;
  [[nodiscard]] bool run_until(const std::function<bool()>& done) override;

  /// Calls back with what `poll` reports, each time the descriptor is ready for one of `events`.
  [[nodiscard]] Pending when_ready(int fd, short events, std::function<void(short)> callback);
  /// When it next has nothing to do, it lets this long pass before it looks at its descriptors.
  void let_gather(Duration duration);

 private:
  struct State;
  std::unique_ptr<State> m_state;
};

}  // namespace kubeio
