#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <utility>
#include <vector>

#include "kubeio/os/loop.hpp"

namespace kubeio {

/// Waits for descriptors, at a cost that does not grow with the number of quiet ones. Events are
/// those of `poll`.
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

  [[nodiscard]] Pending watch(int fd, short events, std::function<void(short)> callback);
  /// Without a limit if that is negative. A signal ends the wait too.
  [[nodiscard]] std::vector<Ready> wait(int milliseconds);
  /// Calls the watcher back. False if it has been dropped since the wait.
  bool tell(const Ready& ready);

 private:
  struct Watcher {
    short events;
    std::shared_ptr<std::function<void(short)>> callback;
  };

  /// Tells the kernel what the descriptor's watchers now want.
  void update(int fd);
  void collect(int fd, std::uint32_t events, std::vector<Ready>& ready) const;

  int m_epoll;
  std::uint64_t m_last_watcher = 0;
  std::map<std::pair<int, std::uint64_t>, Watcher> m_watchers;
  /// Those that the kernel does not watch, such as plain files. They are always ready.
  std::set<int> m_unwatched;
};

}  // namespace kubeio
