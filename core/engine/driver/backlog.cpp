#include "core/engine/driver/backlog.hpp"

namespace core {
namespace {

constexpr int k_backlog_batch = 16;

}  // namespace

kubeio::CancelHandle Backlog::add(std::function<void()> callback) {
  auto entry = std::make_shared<std::function<void()>>(std::move(callback));
  m_callbacks.emplace_back(entry);
  schedule_batch();
  return entry;
}

void Backlog::schedule_batch() {
  if (!m_next_batch && !m_callbacks.empty()) {
    m_next_batch = m_loop.after({}, [this] { run_batch(); });
  }
}

void Backlog::run_batch() {
  m_next_batch = nullptr;
  for (int count = 0; count < k_backlog_batch && !m_callbacks.empty();) {
    const auto callback = m_callbacks.front().lock();
    m_callbacks.pop_front();
    if (callback) {
      ++count;
      (*callback)();
    }
  }
  schedule_batch();
}

}  // namespace core
