#include "core/engine/driver/write_queue.hpp"

#include <doctest/doctest.h>

#include "core/api/kinds.hpp"
#include "core/engine/plan/steps.hpp"
#include "tests/unit/core/world.hpp"

using namespace core;

TEST_CASE("in a backlog, reports give way to other writes, and none is lost") {
  testing::World world;
  Cache cache(world.loop, world.connector());
  cache.connect(k_hub, {.server = "https://hub"});
  Outbox outbox(cache);
  std::vector<kubeio::Pending> sent;
  std::string order;
  const auto send = [&](int count, char mark) {
    for (int n = 0; n < count; ++n) {
      const Object work = testing::object("metadata: {namespace: default, name: w" +
                                          std::to_string(sent.size()) + "}");
      Step step = steps::create(k_hub, kinds::k_work, work.json(), "wanted");
      if (mark == 'r') {
        world.hub().put(kinds::k_work, work);
        const Object stored = world.hub().get(work.ref(kinds::k_work)).value_or(Object());
        step = steps::update(k_hub, kinds::k_work, stored, stored.json(), "news", "status");
      }
      sent.push_back(outbox.send(step, Outbox::Lane::ordinary, [&order, mark](const auto& result) {
        order += result ? mark : '!';
      }));
    }
  };
  send(24, 'c');
  send(10, 'r');
  send(10, 'c');
  world.loop.run_for(1s);
  CHECK(order == std::string(24, 'c') + "rr" + std::string(10, 'c') + std::string(8, 'r'));
}
