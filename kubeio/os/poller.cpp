#include "kubeio/os/poller.hpp"

#include <array>
#include <cerrno>
#include <system_error>

#include <poll.h>
#include <sys/epoll.h>
#include <unistd.h>

namespace kubeio {

static_assert(POLLIN == EPOLLIN && POLLOUT == EPOLLOUT && POLLERR == EPOLLERR &&
              POLLHUP == EPOLLHUP);

Poller::Poller() : m_epoll(::epoll_create1(EPOLL_CLOEXEC)) {
  if (m_epoll < 0) {
    throw std::system_error(errno, std::generic_category(), "cannot wait for descriptors");
  }
}

Poller::~Poller() {
  ::close(m_epoll);
}

CancelHandle Poller::watch(int fd, short events, std::function<void(short)> callback) {
  const auto key = std::pair(fd, ++m_last_watcher);
  m_watchers[key] = {events, std::make_shared<std::function<void(short)>>(std::move(callback))};
  update(fd);
  return {this, [key](Poller* self) {
            // The entry is destroyed last, because its callback may own other watchers.
            const auto entry = self->m_watchers.extract(key);
            self->update(key.first);
          }};
}

void Poller::update(int fd) {
  epoll_event wanted{.data = {.fd = fd}};
  bool is_watched = false;
  for (auto one = m_watchers.lower_bound({fd, 0});
       one != m_watchers.end() && one->first.first == fd; ++one) {
    is_watched = true;
    wanted.events |= static_cast<unsigned short>(one->second.events);
  }
  m_always_ready.erase(fd);
  if (!is_watched) {
    ::epoll_ctl(m_epoll, EPOLL_CTL_DEL, fd, nullptr);
  } else if (::epoll_ctl(m_epoll, EPOLL_CTL_MOD, fd, &wanted) != 0 &&
             ::epoll_ctl(m_epoll, EPOLL_CTL_ADD, fd, &wanted) != 0 && fd >= 0) {
    m_always_ready.insert(fd);
  }
}

void Poller::collect(int fd, std::uint32_t events, std::vector<Ready>& ready) const {
  for (auto one = m_watchers.lower_bound({fd, 0});
       one != m_watchers.end() && one->first.first == fd; ++one) {
    const auto wanted = static_cast<unsigned short>(one->second.events) | EPOLLERR | EPOLLHUP;
    if ((events & wanted) != 0) {
      ready.push_back({fd, one->first.second, static_cast<short>(events & wanted)});
    }
  }
}

std::vector<Poller::Ready> Poller::wait(int milliseconds) {
  std::array<epoll_event, 256> events;
  const int count = ::epoll_wait(m_epoll, events.data(), events.size(),
                                 m_always_ready.empty() ? milliseconds : 0);
  std::vector<Ready> ready;
  for (int i = 0; i < count; ++i) {
    collect(events[i].data.fd, events[i].events, ready);
  }
  for (const int fd : m_always_ready) {
    collect(fd, EPOLLIN | EPOLLOUT, ready);
  }
  return ready;
}

bool Poller::dispatch(const Ready& ready) {
  const auto found = m_watchers.find({ready.fd, ready.watcher});
  if (found == m_watchers.end()) {
    return false;
  }
  // Copied because the callback may cancel its own watcher.
  const auto callback = found->second.callback;
  (*callback)(ready.events);
  return true;
}

}  // namespace kubeio
