#include "kubeio/os/event_loop.hpp"

#include <array>
#include <csignal>
#include <cstdio>
#include <string>

#include <doctest/doctest.h>
#include <poll.h>
#include <unistd.h>

namespace kubeio {
namespace {

using namespace std::chrono_literals;

TEST_CASE("timers fire by time, then in the order they were set, unless they are dropped") {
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

TEST_CASE("a descriptor keeps its second watcher when the first is dropped") {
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

TEST_CASE("a signal ends one run, and the next goes on") {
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

}  // namespace
}  // namespace kubeio
