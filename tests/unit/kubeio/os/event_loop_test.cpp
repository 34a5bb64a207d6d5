#include "kubeio/os/event_loop.hpp"

#include <array>
#include <csignal>
#include <cstdio>
#include <stdexcept>
#include <string>
#include <system_error>
#include <tuple>
#include <utility>

#include <doctest/doctest.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <unistd.h>

#include "kubeio/os/posix.hpp"

namespace kubeio {
namespace {

using namespace std::chrono_literals;

struct Pipe {
  explicit Pipe(const std::string& content = "") {
    std::array<int, 2> ends{};
    REQUIRE(::pipe(ends.data()) == 0);
    reader.fd = ends[0];
    writer.fd = ends[1];
    REQUIRE(::write(writer.fd, content.data(), content.size()) == std::ssize(content));
  }

  Descriptor reader{-1};
  Descriptor writer{-1};
};

TEST_CASE("timers fire by deadline, then in the order they were set, unless cancelled") {
  EventLoop loop;
  const Time start = loop.now();
  std::string order;
  CancelHandle dropped;
  const CancelHandle last = loop.after(50ms, [&] { order += 'z'; });
  CancelHandle first = loop.after(-1s, [&] {
    first.reset();
    dropped.reset();
    order += 'a';
  });
  dropped = loop.after(0s, [&] { order += '!'; });
  const CancelHandle second = loop.after(0s, [&] { order += 'b'; });
  const CancelHandle never = loop.after(Duration::max(), [&] { order += '!'; });
  CHECK(order.empty());
  CHECK(loop.run_until([&] { return order.size() == 3; }));
  CHECK(order.find('!') == std::string::npos);
  CHECK(order.find('a') < order.find('b'));
  CHECK(loop.now() - start >= 50ms);
}

TEST_CASE("a timer that keeps setting itself does not starve a descriptor") {
  EventLoop loop;
  std::array<int, 2> pipe{};
  REQUIRE(::pipe(pipe.data()) == 0);
  CancelHandle timer;
  std::function<void()> again = [&] {
    CHECK(::write(pipe[1], "x", 1) == 1);
    timer = loop.after(0s, again);
  };
  timer = loop.after(0s, again);
  CancelHandle reader = loop.when_ready(pipe[0], POLLIN, [&](short events) {
    reader.reset();
    CHECK(events == POLLIN);
  });
  CHECK(loop.run_until([&] { return !reader; }));
  ::close(pipe[0]);
  ::close(pipe[1]);
}

TEST_CASE("a descriptor keeps its second watcher when the first is cancelled") {
  EventLoop loop;
  std::array<int, 2> pipe{};
  REQUIRE(::pipe(pipe.data()) == 0);
  std::string heard;
  CancelHandle watcher =
      loop.when_ready(pipe[1], POLLOUT, [&](short /*events*/) { heard += "old"; });
  watcher = loop.when_ready(pipe[1], POLLOUT, [&](short /*events*/) { heard += "new"; });
  const CancelHandle limit = loop.after(5s, [&] { heard += "late"; });
  CHECK(loop.run_until([&] { return !heard.empty(); }));
  CHECK(heard == "new");
  ::close(pipe[0]);
  ::close(pipe[1]);
}

TEST_CASE("a plain file is always ready") {
  EventLoop loop;
  std::FILE* file = std::tmpfile();
  REQUIRE(file != nullptr);
  std::string heard;
  const CancelHandle reader =
      loop.when_ready(::fileno(file), POLLIN, [&](short /*events*/) { heard = "ready"; });
  const CancelHandle limit = loop.after(5s, [&] { heard = "late"; });
  CHECK(loop.run_until([&] { return !heard.empty(); }));
  CHECK(heard == "ready");
  std::fclose(file);
}

TEST_CASE("SIGINT or SIGTERM ends one run of the loop, and the next run is not affected") {
  for (const int signal : {SIGINT, SIGTERM}) {
    EventLoop loop;
    std::raise(SIGPIPE);
    std::raise(signal);
    CHECK_FALSE(loop.run_until([] { return false; }));
    bool fired = false;
    const CancelHandle timer = loop.after(1ms, [&] { fired = true; });
    CHECK(loop.run_until([&] { return fired; }));
  }
}

TEST_CASE("each signal ends one run of every loop, before any callback runs") {
  EventLoop outer;
  {
    EventLoop inner;
    std::raise(SIGINT);
    CHECK_FALSE(inner.sleep(5s));
  }
  std::raise(SIGTERM);
  bool fired = false;
  const CancelHandle timer = outer.after(0s, [&] { fired = true; });
  CHECK_FALSE(outer.sleep(5s));
  CHECK_FALSE(outer.sleep(5s));
  CHECK_FALSE(fired);
  CHECK(outer.sleep(5s, [&] { return fired; }));
  CHECK(fired);
}

TEST_CASE("a signal interrupts blocked calls, and has its default action after the loop") {
  struct sigaction action {};
  {
    const EventLoop loop;
    ::sigaction(SIGINT, nullptr, &action);
    CHECK((action.sa_flags & SA_RESTART) == 0);
    std::raise(SIGINT);  // The loop is destroyed with this signal pending.
  }
  ::sigaction(SIGINT, nullptr, &action);
  CHECK((action.sa_handler == SIG_DFL));
  std::raise(SIGPIPE);
}

TEST_CASE("a timer is never early, however short it is and however long the loop was idle") {
  EventLoop loop;
  for (Duration delay = 0us; delay < 3ms; delay += 170us) {
    ::usleep(1500);
    const Time start = loop.now();
    CHECK(loop.sleep(delay));
    CHECK(loop.now() - start >= delay);
  }
}

TEST_CASE("a callback may throw, or run the loop again") {
  EventLoop loop;
  const Pipe pipe("x");
  CancelHandle handle = loop.after(0s, [] { throw std::runtime_error("timer"); });
  CHECK_THROWS_WITH(std::ignore = loop.sleep(5s), "timer");
  handle = loop.when_ready(pipe.reader.fd, POLLIN,
                           [](short /*events*/) { throw std::runtime_error("watcher"); });
  CHECK_THROWS_WITH(std::ignore = loop.sleep(5s), "watcher");
  bool slept = false;
  handle = loop.when_ready(pipe.reader.fd, POLLIN, [&](short /*events*/) {
    handle.reset();
    slept = loop.sleep(2ms);
  });
  CHECK(loop.sleep(5s, [&] { return slept; }));
  CHECK(slept);
}

TEST_CASE("a watched descriptor stays blocking") {
  EventLoop loop;
  const Pipe pipe;
  const CancelHandle reader = loop.when_ready(pipe.reader.fd, POLLIN, [](short /*events*/) {});
  CHECK(loop.sleep(1ms));
  CHECK((::fcntl(pipe.reader.fd, F_GETFL) & O_NONBLOCK) == 0);
}

TEST_CASE("an error is reported for as long as the descriptor is watched") {
  EventLoop loop;
  Pipe pipe;
  ::close(std::exchange(pipe.reader.fd, -1));
  int errors = 0;
  const CancelHandle writer = loop.when_ready(pipe.writer.fd, POLLOUT, [&](short events) {
    CHECK(events == (POLLOUT | POLLERR));
    ++errors;
  });
  CHECK(loop.sleep(5s, [&] { return errors == 3; }));
  CHECK(errors == 3);
}

TEST_CASE("a descriptor may be closed, and its number reused, while it is still watched") {
  EventLoop loop;
  const Pipe first;
  CancelHandle stale = loop.when_ready(first.reader.fd, POLLIN, [](short) { FAIL("stale"); });
  CHECK(loop.sleep(1ms));
  const Pipe second("x");
  REQUIRE(::dup2(second.reader.fd, first.reader.fd) == first.reader.fd);
  int calls = 0;
  CancelHandle reader = loop.when_ready(first.reader.fd, POLLIN, [&](short) { ++calls; });
  CHECK(loop.sleep(5s, [&] { return calls == 1; }));
  stale.reset();
  CHECK(loop.sleep(5s, [&] { return calls == 2; }));
  CHECK(calls == 2);

  reader = loop.when_ready(Pipe().reader.fd, POLLIN, [](short /*events*/) {});
  CHECK(loop.sleep(1ms));
}

TEST_CASE("a watcher that a callback has just replaced does not get the old watcher's event") {
  EventLoop loop;
  const Pipe one("x");
  const Pipe two("x");
  const Pipe empty;
  int calls = 0;
  std::array<CancelHandle, 2> readers;
  const auto replace_both = [&](short /*events*/) {
    ++calls;
    readers = {};
    for (const int index : {0, 1}) {
      const int fd = ::dup2(empty.reader.fd, (index == 0 ? one : two).reader.fd);
      readers.at(index) = loop.when_ready(fd, POLLIN, [&](short /*events*/) { ++calls; });
    }
  };
  readers = {loop.when_ready(one.reader.fd, POLLIN, replace_both),
             loop.when_ready(two.reader.fd, POLLIN, replace_both)};
  CHECK(loop.sleep(5ms));
  CHECK(calls == 1);
}

TEST_CASE("a destroyed loop leaks no descriptor, and a loop that lacks descriptors throws") {
  { const EventLoop first; }  // The first loop opens a pipe that libuv keeps.
  const int lowest_free = Pipe().reader.fd;
  { const EventLoop second; }
  CHECK(Pipe().reader.fd == lowest_free);

  rlimit before{};
  REQUIRE(::getrlimit(RLIMIT_NOFILE, &before) == 0);
  const rlimit low{static_cast<rlim_t>(lowest_free) + 1, before.rlim_max};
  REQUIRE(::setrlimit(RLIMIT_NOFILE, &low) == 0);
  CHECK_THROWS_AS(EventLoop(), std::system_error);
  REQUIRE(::setrlimit(RLIMIT_NOFILE, &before) == 0);
}

}  // namespace
}  // namespace kubeio
