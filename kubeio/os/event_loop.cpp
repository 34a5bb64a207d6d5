#include "kubeio/os/event_loop.hpp"

#include <algorithm>
#include <csignal>
#include <cstdint>
#include <map>
#include <set>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include <fcntl.h>
#include <poll.h>

#include "kubeio/os/posix.hpp"
#include "kubeio/os/uv_handle.hpp"

// libuv's callbacks only record what has happened. `run_until` calls the program's callbacks after
// `uv_run` has returned, because libuv can neither be re-entered nor unwound by an exception.
namespace kubeio {
namespace {

using Clock = std::chrono::steady_clock;

/// How many descriptors `uv_loop_init` opens. It aborts if it cannot open some of them.
constexpr int k_libuv_descriptors = 6;

struct Watcher {
  int fd;
  std::uint64_t id;
  short events;
  std::shared_ptr<std::function<void(short)>> callback;
  UvHandle<uv_poll_t> poll;
  short ready_events = 0;  ///< The flags that have yet to be passed to the callback.
};

}  // namespace

struct EventLoop::State {
  State() {
    const int error = lacks_descriptors(k_libuv_descriptors) ? UV_EMFILE : uv_loop_init(&loop);
    if (error != 0) {
      throw std::system_error(-error, std::generic_category(), "cannot start the event loop");
    }
    loop.data = this;
    uv_timer_init(&loop, &wait_limit);
    catch_signal(sigint, SIGINT);
    catch_signal(sigterm, SIGTERM);
    std::signal(SIGPIPE, SIG_IGN);
  }

  ~State() {
    watchers.clear();
    uv_close(reinterpret_cast<uv_handle_t*>(&wait_limit), nullptr);
    uv_close(reinterpret_cast<uv_handle_t*>(&sigint), nullptr);
    uv_close(reinterpret_cast<uv_handle_t*>(&sigterm), nullptr);
    uv_run(&loop, UV_RUN_DEFAULT);  // Returns when libuv has finished closing every handle.
    uv_loop_close(&loop);
  }

  void catch_signal(uv_signal_t& handle, int signal) {
    uv_signal_init(&loop, &handle);
    uv_signal_start(&handle, on_signal, signal);
    // Without SA_RESTART, Ctrl-C also interrupts a blocked call, such as opening a named pipe.
    struct sigaction action {};
    ::sigaction(signal, nullptr, &action);
    action.sa_flags &= ~SA_RESTART;
    ::sigaction(signal, &action, nullptr);
  }

  static void on_signal(uv_signal_t* handle, int /*signal*/) {
    ++static_cast<State*>(handle->loop->data)->pending_signals;
  }

  void start_polling(Watcher& watcher) {
    auto poll = std::make_unique<uv_poll_t>();
    const int flags = ::fcntl(watcher.fd, F_GETFL);
    if (uv_poll_init(&loop, poll.get(), watcher.fd) != 0) {
      // A descriptor that cannot be polled, such as a regular file, counts as always ready.
      mark_ready(watcher, watcher.events);
      unpolled.insert(watcher.fd);
      return;
    }
    // libuv has made the descriptor non-blocking, which would break other users of a terminal.
    ::fcntl(watcher.fd, F_SETFL, flags);
    poll->data = &watcher;
    watcher.poll.reset(poll.release());
    uv_poll_start(watcher.poll.get(),
                  ((watcher.events & POLLIN) != 0 ? UV_READABLE : 0) |
                      ((watcher.events & POLLOUT) != 0 ? UV_WRITABLE : 0),
                  on_poll);
  }

  static void on_poll(uv_poll_t* poll, int status, int events) {
    State& state = *static_cast<State*>(poll->loop->data);
    Watcher& watcher = *static_cast<Watcher*>(poll->data);
    if (status < 0) {  // libuv has stopped polling, as it does after a refused connection.
      state.mark_ready(watcher, watcher.events | POLLERR);
      state.unpolled.insert(watcher.fd);
    } else {
      state.mark_ready(watcher, ((events & UV_READABLE) != 0 ? POLLIN : 0) |
                                    ((events & UV_WRITABLE) != 0 ? POLLOUT : 0));
    }
  }

  void mark_ready(Watcher& watcher, int events) {
    watcher.ready_events = static_cast<short>(events);
    ready.push_back(watcher.fd);
  }

  [[nodiscard]] std::uint64_t milliseconds_to_next_timer() const {
    const Duration left =
        timers.empty() ? std::chrono::hours(1) : timers.begin()->first.first - Clock::now();
    return std::chrono::ceil<std::chrono::milliseconds>(std::max(left, Duration::zero())).count();
  }

  /// Waits for a signal, a descriptor or the next timer, and returns the ready descriptors.
  std::vector<int> wait() {
    if (poll_delay > Duration::zero() && milliseconds_to_next_timer() != 0) {
      std::this_thread::sleep_for(std::exchange(poll_delay, {}));
    }
    // Polling starts only here, because libuv aborts if a descriptor is closed between
    // `uv_poll_start` and `uv_run`.
    for (const int fd : std::exchange(unpolled, {})) {
      if (const auto found = watchers.find(fd); found != watchers.end()) {
        start_polling(found->second);
      }
    }
    const bool may_block = ready.empty() && pending_signals == 0;
    uv_update_time(&loop);
    // Before version 1.45, libuv would still block after a timer has fired, unless it is stopped.
    const auto stop = [](uv_timer_t* timer) { uv_stop(timer->loop); };
    uv_timer_start(&wait_limit, stop, may_block ? milliseconds_to_next_timer() : 0, 0);
    uv_run(&loop, UV_RUN_ONCE);
    return std::exchange(ready, {});
  }

  /// Runs the descriptor's callback. Returns false if its watcher was cancelled or replaced after
  /// `wait` returned.
  bool run_watcher(int fd) {
    const auto found = watchers.find(fd);
    if (found == watchers.end() || found->second.ready_events == 0) {
      return false;
    }
    // Copied because the callback may cancel its own watcher.
    const auto callback = found->second.callback;
    (*callback)(std::exchange(found->second.ready_events, 0));
    return true;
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

  uv_loop_t loop{};
  uv_timer_t wait_limit{};
  uv_signal_t sigint{};
  uv_signal_t sigterm{};
  int pending_signals = 0;
  Time started = std::chrono::system_clock::now();
  Clock::time_point started_steady = Clock::now();
  std::uint64_t last_id = 0;
  Duration poll_delay{};
  /// These are not libuv's timers, which count whole milliseconds and so can fire early.
  std::map<std::pair<Clock::time_point, std::uint64_t>, std::function<void()>> timers;
  std::map<int, Watcher> watchers;
  std::set<int> unpolled;  ///< The watched descriptors that libuv is not polling.
  std::vector<int> ready;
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
  // An entry is extracted and then destroyed, because its callback may own other entries' handles.
  return {m_state.get(), [key](State* state) { const auto entry = state->timers.extract(key); }};
}

CancelHandle EventLoop::when_ready(int fd, short events, std::function<void(short)> callback) {
  const auto id = ++m_state->last_id;
  const auto replaced = m_state->watchers.extract(fd);
  m_state->watchers[fd] = {fd, id, events,
                           std::make_shared<std::function<void(short)>>(std::move(callback))};
  m_state->unpolled.insert(fd);
  return {m_state.get(), [fd, id](State* state) {
            const auto found = state->watchers.find(fd);
            if (found != state->watchers.end() && found->second.id == id) {
              const auto entry = state->watchers.extract(found);
            }
          }};
}

void EventLoop::delay_next_poll(Duration duration) {
  m_state->poll_delay = duration;
}

uv_loop_s* EventLoop::libuv() {
  return &m_state->loop;
}

bool EventLoop::run_until(const std::function<bool()>& done) {
  State& state = *m_state;
  if (done()) {
    return true;
  }
  do {
    const std::vector<int> ready = state.wait();
    if (state.pending_signals > 0) {
      --state.pending_signals;
      return false;
    }
    for (const int fd : ready) {
      if (state.run_watcher(fd) && done()) {
        return true;
      }
    }
  } while (!state.run_timers(done));
  return true;
}

}  // namespace kubeio
