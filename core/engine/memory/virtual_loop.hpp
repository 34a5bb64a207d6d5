#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <utility>

#include "core/api/aliases.hpp"
#include "kubeio/os/loop.hpp"

// An event loop with a fake clock, for `simulate` and tests.
namespace core {

/// The clock jumps straight to the next timer, so that hours can be simulated without waiting.
class VirtualLoop final : public kubeio::Loop {
 public:
  VirtualLoop() = default;
  explicit VirtualLoop(Time start) : m_now(start) {}

  [[nodiscard]] Time now() const override { return m_now; }
  [[nodiscard]] kubeio::CancelHandle after(Duration delay, std::function<void()> callback) override;
  /// Returns false if no timer is left and `done` is still false.
  [[nodiscard]] bool run_until(const std::function<bool()>& done) override;
  void run_for(Duration duration) { static_cast<void>(sleep(duration)); }

 private:
  Time m_now{std::chrono::sys_days(std::chrono::year(2030) / 1 / 1)};
  std::uint64_t m_sequence = 0;
  std::map<std::pair<Time, std::uint64_t>, std::weak_ptr<std::function<void()>>> m_timers;
};

}  // namespace core
