#include "core/engine/driver/write_queue.hpp"

#include <algorithm>

#include <doctest/doctest.h>

#include "core/api/kinds.hpp"
#include "core/engine/cache/view.hpp"
#include "core/engine/plan/steps.hpp"
#include "kubeio/base/text.hpp"
#include "tests/unit/core/world.hpp"

using namespace core;

TEST_CASE("in a backlog, status updates yield to other writes, and every write is sent") {
  testing::World world;
  Cache cache(world.loop, world.connector());
  cache.connect(k_control_plane, {.server = "https://hub"});
  WriteQueue write_queue(cache);
  std::vector<kubeio::CancelHandle> sent;
  std::string order;
  const auto send = [&](int count, char mark) {
    for (int n = 0; n < count; ++n) {
      const Object work = testing::object("metadata: {namespace: default, name: w" +
                                          std::to_string(sent.size()) + "}");
      Step step = steps::create(k_control_plane, kinds::k_work, work.json(), "wanted");
      if (mark == 'r') {
        world.control_plane().put(kinds::k_work, work);
        const Object stored = world.control_plane().get(work.ref(kinds::k_work)).value_or(Object());
        step =
            steps::update(k_control_plane, kinds::k_work, stored, stored.json(), "news", "status");
      }
      sent.push_back(
          write_queue.send(step, WriteQueue::Priority::normal,
                           [&order, mark](const auto& result) { order += result ? mark : '!'; }));
    }
  };
  send(24, 'c');
  send(10, 'r');
  send(10, 'c');
  world.loop.run_for(1s);
  CHECK(order == std::string(24, 'c') + "rr" + std::string(10, 'c') + std::string(8, 'r'));
}

namespace {

/// A controller that copies each of 500 ConfigMaps to a Secret. The copy is deferrable unless the
/// ConfigMap has the label `urgent`, and every task also reads the Namespace `shared`.
struct CopyingWorld : testing::World {
  CopyingWorld() {
    for (int n = 0; n < 500; ++n) {
      put_config_map(n, "{}");
    }
    const auto copy = [this](View& view, const ObjectRef& ref) {
      const auto source = view.get(k_control_plane, ref, ReadMode::watch_all);
      const auto shared =
          view.get(k_control_plane, {kinds::k_namespace, "", "shared"}, ReadMode::watch_all);
      const auto secret =
          view.get(k_control_plane, {kinds::k_secret, ref.ns, ref.name}, ReadMode::watch_all);
      if (!source.is_present() || !shared.is_present() || !secret.is_absent()) {
        return Plan();
      }
      reconciled.push_back(ref.name);
      Step step =
          steps::create(k_control_plane, kinds::k_secret,
                        {{"metadata", {{"namespace", ref.ns}, {"name", ref.name}}}}, "a copy");
      step.is_deferrable = source->label("urgent").empty();
      return Plan::of(step);
    };
    driver.start({"copy", k_control_plane, {kinds::k_config_map}, copy});
    loop.run_for(1s);
    control_plane().put(kinds::k_namespace, testing::object("metadata: {name: shared}"));
  }

  void put_config_map(int n, const std::string& labels) {
    control_plane().put(kinds::k_config_map,
                        testing::object("metadata: {namespace: default, name: c" +
                                        std::to_string(n) + ", labels: " + labels + "}"));
  }

  /// Makes the ConfigMap urgent, and returns how many other writes finish before its copy does.
  std::size_t writes_before_urgent(int n) {
    const std::size_t before = steps.size();
    put_config_map(n, "{urgent: 'yes'}");
    REQUIRE(loop.sleep(1s, [&] { return !steps.empty() && !steps.back().is_deferrable; }));
    const std::size_t count = steps.size() - before;
    loop.run_for(1s);
    CHECK(steps.size() == 500);
    return count;
  }

  /// The number of a ConfigMap whose task has not planned its write yet.
  [[nodiscard]] int last_unreconciled() const {
    int n = 99;  // The last in the order of names.
    while (kubeio::contains(reconciled, "c" + std::to_string(n))) {
      --n;
    }
    return n;
  }

  std::vector<std::string> reconciled;
};

}  // namespace

TEST_CASE_FIXTURE(CopyingWorld, "a deferred write is planned again when its object changes") {
  REQUIRE(loop.sleep(1s, [&] { return reconciled.size() >= 500; }));
  REQUIRE(steps.size() < 400);
  CHECK(writes_before_urgent(std::stoi(reconciled.back().substr(1))) < 30);
}

TEST_CASE_FIXTURE(CopyingWorld, "a task whose own object changes leaves the backlog") {
  REQUIRE(loop.sleep(1s, [&] { return reconciled.size() >= 130; }));
  const std::string name = "c" + std::to_string(last_unreconciled());
  CHECK(writes_before_urgent(last_unreconciled()) < 30);
  CHECK(std::find(reconciled.begin(), reconciled.end(), name) - reconciled.begin() < 250);
}
