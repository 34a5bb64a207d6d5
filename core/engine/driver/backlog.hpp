#pragma once

#include <deque>
#include <functional>
#include <memory>

#include "kubeio/os/loop.hpp"

// One change, such as a taint on a Cluster, can wake thousands of tasks. Their reconciles run here
// in small batches, so that the process keeps reading its watches and sending its writes meanwhile.
namespace core {

class Backlog {
 public:
  explicit Backlog(kubeio::Loop& loop) : m_loop(loop) {}

  /// Calls `callback` after every callback that was added earlier.
  [[nodiscard]] kubeio::CancelHandle add(std::function<void()> callback);

 private:
  void run_batch();
  void schedule_batch();

  kubeio::Loop& m_loop;
  std::deque<std::weak_ptr<std::function<void()>>> m_callbacks;
  kubeio::CancelHandle m_next_batch;
};

}  // namespace core
