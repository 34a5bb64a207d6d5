#include "kubeio/os/event_loop.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdint>
#include <map>
#include <system_error>
#include <thread>
#include <utility>

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include "kubeio/os/poller.hpp"

namespace kubeio {
namespace {

using Clock = std::chrono::steady_clock;

/// The pipe that the signal handler writes to. It is global because a handler has no other state.
volatile std::sig_atomic_t signal_pipe = -1;

void note_signal(int /*signal*/) {
  const int saved = errno;
  [[maybe_unused]] const auto written = ::write(signal_pipe, "!", 1);
  errno = saved;
}

/// While an instance exists, SIGINT and SIGTERM each write a byte to a pipe, and SIGPIPE is
/// ignored.
class Signals {
 public:
  Signals() {
    if (::pipe2(m_pipe.data(), O_CLOEXEC | O_NONBLOCK) != 0) {
      throw std::system_error(errno, std::generic_category(), "cannot open a pipe");
    }
    signal_pipe = m_pipe[1];
    for (std::size_t i = 0; i < k_signals.size(); ++i) {
      // SA_RESTART is not set, so that Ctrl-C also interrupts a read at a prompt.
      struct sigaction action {};
      action.sa_handler = k_signals[i] == SIGPIPE ? SIG_IGN : note_signal;
      ::sigaction(k_signals[i], &action, &m_previous_actions[i]);
    }
  }
  Signals(const Signals&) = delete;
  Signals& operator=(const Signals&) = delete;
  ~Signals() {
    for (std::size_t i = 0; i < k_signals.size(); ++i) {
      ::sigaction(k_signals[i], &m_previous_actions[i], nullptr);
    }
    signal_pipe = m_previous_pipe;
    ::close(m_pipe[0]);
    ::close(m_pipe[1]);
  }

  [[nodiscard]] int fd() const { return m_pipe[0]; }
  /// Consumes one pending signal, and returns whether there was one.
  [[nodiscard]] bool take() const {
    char byte = 0;
    return ::read(fd(), &byte, 1) == 1;
  }

 private:
  static constexpr std::array k_signals{SIGINT, SIGTERM, SIGPIPE};

  std::array<int, 2> m_pipe{};
  int m_previous_pipe = signal_pipe;
  std::array<struct sigaction, k_signals.size()> m_previous_actions{};
};

/// Returns a handle that erases the map entry when the handle is destroyed. The entry is extracted
/// before it is destroyed, because its callback may own handles that erase other entries.
template <class Map>
CancelHandle erase_on_cancel(Map& map, typename Map::key_type key) {
  return CancelHandle(&map, [key](Map* owner) { const auto entry = owner->extract(key); });
}

}  // namespace

struct EventLoop::State {
  [[nodiscard]] int milliseconds_to_next_timer() const {
    if (timers.empty()) {
      return -1;
    }
    const auto left =
        std::chrono::ceil<std::chrono::milliseconds>(timers.begin()->first.first - Clock::now());
    return static_cast<int>(std::clamp<std::int64_t>(left.count(), 0, 3'600'000));
  }

  /// Runs the timers that are due, and returns true as soon as `done` does. Timers that these
  /// callbacks set wait for the next round, so that timers cannot starve file descriptors.
  bool run_timers(const std::function<bool()>& done) {
    const auto round = std::pair(Clock::now(), last_id);
    while (!timers.empty() && timers.begin()->first <= round) {
      timers.extract(timers.begin()).mapped()();
      if (done()) {
        return true;
      }
    }
    return false;
  }

  Signals signals;
  Time started = std::chrono::system_clock::now();
  Clock::time_point started_steady = Clock::now();
  std::uint64_t last_id = 0;
  Duration poll_delay{};
  std::map<std::pair<Clock::time_point, std::uint64_t>, std::function<void()>> timers;
  Poller poller;
  CancelHandle signalled = poller.watch(signals.fd(), POLLIN, [](short /*events*/) {});
};

EventLoop::EventLoop() : m_state(std::make_unique<State>()) {}

EventLoop::~EventLoop() = default;

Time EventLoop::now() const {
  return m_state->started + (Clock::now() - m_state->started_steady);
}

CancelHandle EventLoop::after(Duration delay, std::function<void()> callback) {
  // A longer delay could overflow the clock.
  constexpr Duration k_century = std::chrono::years(100);
  const auto key =
      std::pair(Clock::now() + std::clamp(delay, Duration::zero(), k_century), ++m_state->last_id);
  m_state->timers.emplace(key, std::move(callback));
  return erase_on_cancel(m_state->timers, key);
}

CancelHandle EventLoop::when_ready(int fd, short events, std::function<void(short)> callback) {
  return m_state->poller.watch(fd, events, std::move(callback));
}

void EventLoop::delay_next_poll(Duration duration) {
  m_state->poll_delay = duration;
}

bool EventLoop::run_until(const std::function<bool()>& done) {
  State& state = *m_state;
  if (done()) {
    return true;
  }
  do {
    if (state.poll_delay > Duration::zero() && state.milliseconds_to_next_timer() != 0) {
      std::this_thread::sleep_for(std::exchange(state.poll_delay, {}));
    }
    const auto ready = state.poller.wait(state.milliseconds_to_next_timer());
    const auto is_signal = [&](const Poller::Ready& one) { return one.fd == state.signals.fd(); };
    if (std::any_of(ready.begin(), ready.end(), is_signal) && state.signals.take()) {
      return false;
    }
    for (const Poller::Ready& one : ready) {
      if (state.poller.dispatch(one) && done()) {
        return true;
      }
    }
  } while (!state.run_timers(done));
  return true;
}

}  // namespace kubeio
