#include "core/engine/memory/virtual_loop.hpp"

#include <algorithm>

namespace core {

kubeio::CancelHandle VirtualLoop::after(Duration delay, std::function<void()> callback) {
  auto timer = std::make_shared<std::function<void()>>(std::move(callback));
  m_timers.emplace(std::pair(m_now + std::max(delay, Duration::zero()), ++m_sequence), timer);
  return timer;
}

bool VirtualLoop::run_until(const std::function<bool()>& done) {
  while (!done()) {
    if (m_timers.empty()) {
      return false;
    }
    const auto next = m_timers.extract(m_timers.begin());
    if (const auto timer = next.mapped().lock()) {
      m_now = next.key().first;
      (*timer)();
    }
  }
  return true;
}

}  // namespace core
