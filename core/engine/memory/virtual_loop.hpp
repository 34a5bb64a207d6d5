#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <utility>

#include "core/api/aliases.hpp"
#include "kubeio/os/loop.hpp"

namespace core {

/// A loop whose clock jumps to the next timer, so that hours pass in no time.
class VirtualLoop final : public kubeio::Loop {
 public:
  VirtualLoop() = default;
  explicit VirtualLoop(Time start) : m_now(start) {}

  [[nodiscard]] Time now() const override { return m_now; }
  [[nodiscard]] kubeio::Pending after(Duration delay, std::function<void()> callback) override;
  /// False if no timer is left and `done` still does not hold.
  [[nodiscard]] bool run_until(const std::function<bool()>& done) override;
  void run_for(Duration duration);

 private:
  Time m_now{std::chrono::sys_days(std::chrono::year(2030) / 1 / 1)};
  std::uint64_t m_sequence = 0;
  std::map<std::pair<Time, std::uint64_t>, std::weak_ptr<std::function<void()>>> m_timers;
};

}  // namespace core
