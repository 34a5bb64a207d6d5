#include "core/engine/cache/worker_pool.hpp"

#include <csignal>
#include <ctime>

#include <doctest/doctest.h>
#include <unistd.h>

#include "core/engine/cache/view.hpp"
#include "core/engine/driver/driver.hpp"
#include "kubeio/os/event_loop.hpp"

using namespace core;

namespace {

Json echo_input(const Json& input) {
  return input;
}

Json raise_signal(const Json& input) {
  return std::raise(static_cast<int>(input.integer()));
}

Json spin_for_ever(const Json& /*input*/) {
  while (::getpid() > 0) {}
  return {};
}

Json spin_a_while(const Json& input) {
  for (const auto start = std::clock(); std::clock() - start < CLOCKS_PER_SEC / 10;) {}
  return input;
}

struct Workers : Subscriber {
  void wake() override { ++wakes; }

  const Result<Json>* poll_result(const WorkerCall& call) { return pool.result(*this, call); }
  Result<Json> await(const WorkerCall& call) {
    REQUIRE(loop.run_until([&] { return poll_result(call) != nullptr; }));
    return *poll_result(call);
  }
  Workers() { begin_reconcile(); }

  kubeio::EventLoop loop;
  WorkerPool pool{loop};
  int wakes = 0;
};

}  // namespace

TEST_CASE_FIXTURE(Workers,
                  "a call does not block, and its result is cached while it has a subscriber") {
  const WorkerCall large{echo_input, std::string(500'000, 'x')};
  CHECK(poll_result(large) == nullptr);
  CHECK((await(large) == large.input));
  CHECK(wakes == 1);
  pool.sweep();
  CHECK(poll_result(large) != nullptr);
  forget();
  pool.sweep();
  CHECK(poll_result(large) == nullptr);
}

TEST_CASE_FIXTURE(Workers,
                  "a crash fails only its own call, and a killed worker's call is retried") {
  const WorkerCall crashing{raise_signal, SIGSEGV};
  const WorkerCall killed{raise_signal, SIGKILL};
  CHECK(await(crashing).error().cause == "it crashed its worker process");
  CHECK(await(killed).error().cause == "its worker process was killed");
  CHECK(await({raise_signal, SIGINT}).has_value());
  pool.sweep();
  CHECK(poll_result(crashing) != nullptr);
  CHECK(poll_result(killed) == nullptr);
}

TEST_CASE_FIXTURE(Workers, "calls that never return do not block other calls") {
  for (int i = 0; i < 5; ++i) {
    CHECK(poll_result({spin_for_ever, i, "bad"}) == nullptr);
  }
  const WorkerCall of_same_script{echo_input, "same", "bad"};
  CHECK(poll_result(of_same_script) == nullptr);
  CHECK(await({echo_input, "other", "good"}).has_value());
  CHECK(poll_result(of_same_script) == nullptr);
  CHECK(await(of_same_script).has_value());
  CHECK(await({spin_a_while, "slow", "good"}).value().text() == "slow");
  CHECK(await({spin_for_ever, 0, "bad"}).error().cause == "it ran for too long");
  CHECK(poll_result({spin_for_ever, 4, "bad"}) == nullptr);
}

TEST_CASE("a reconcile that waits for a call runs again, and View::since keeps its time") {
  kubeio::EventLoop loop;
  Progress progress;
  Driver driver(loop, {}, progress);
  std::vector<Time> since;
  const auto reconcile = [&](View& view) {
    const auto result = view.call_in_worker({echo_input, since.size()});
    CHECK(result.value().integer() == std::ssize(since));
    since.push_back(view.since("a fact"));
    return since.size() > 1 ? Plan() : Plan::waiting({}).requeue_by(view.now());
  };
  CHECK(driver.run(Job{"job", {{.reconcile = reconcile}}}).errors.empty());
  REQUIRE(since.size() == 2);
  CHECK((since[0] == since[1]));
}
