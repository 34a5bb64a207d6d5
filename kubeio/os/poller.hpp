#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <utility>
#include <vector>

#include "kubeio/os/loop.hpp"

// The epoll wrapper behind `EventLoop`.
namespace kubeio {

/// Waits for file descriptors, at a cost that does not grow with the number of idle ones. `events`
/// holds the flags of `poll`, such as POLLIN.
class Poller {
 public:
  struct Ready {
    int fd;
    std::uint64_t watcher;
    short events;
  };

  Poller();
  Poller(const Poller&) = delete;
  Poller& operator=(const Poller&) = delete;
  ~Poller();

  [[nodiscard]] CancelHandle watch(int fd, short events, std::function<void(short)> callback);
  /// Waits until a descriptor is ready, a signal arrives or the timeout passes. A negative timeout
  /// means no limit.
  [[nodiscard]] std::vector<Ready> wait(int milliseconds);
  /// Runs the watcher's callback. Returns false if the watcher was cancelled after `wait` returned.
  bool dispatch(const Ready& ready);

 private:
  struct Watcher {
    short events;
    std::shared_ptr<std::function<void(short)>> callback;
  };

  /// Updates epoll with the flags that the descriptor's watchers now wait for.
  void update(int fd);
  void collect(int fd, std::uint32_t events, std::vector<Ready>& ready) const;

  int m_epoll;
  std::uint64_t m_last_watcher = 0;
  std::map<std::pair<int, std::uint64_t>, Watcher> m_watchers;
  /// The descriptors that epoll cannot watch, such as regular files. They count as always ready.
  std::set<int> m_always_ready;
};

}  // namespace kubeio
