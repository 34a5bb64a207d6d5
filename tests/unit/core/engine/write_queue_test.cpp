#include "core/engine/driver/write_queue.hpp"

#include <doctest/doctest.h>

#include "core/api/kinds.hpp"
#include "core/engine/plan/steps.hpp"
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
