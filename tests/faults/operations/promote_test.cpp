#include <utility>

#include <doctest/doctest.h>

#include "tests/faults/operations/fixture.hpp"
#include "tests/faults/scenario_setup.hpp"

// Tests `promote` against a fleet in memory.
namespace faults {
namespace {

TEST_SUITE_BEGIN("promote");

TEST_CASE_FIXTURE(RecordedFleet, "promote keeps what happens on the member after its first read") {
  const ObjectRef config{kinds::k_config_map, "shop", "web"};
  const std::string line = "promote configmaps --all -n shop -C member1 --kubeconfig @karmada";
  expect(0, k_join_member1);
  create(member1, setup::k_shop);
  create(member1, setup::k_config);
  // The first write of the template is its server-side dry run.
  const auto meanwhile = [](const std::function<void()>& action) -> FaultInjector {
    return [action, is_done = false](const Request& request) mutable {
      if (request.type == Request::Type::creation && mentions(request.text, "ConfigMap") &&
          !std::exchange(is_done, true)) {
        action();
      }
      return Fault::none;
    };
  };

  SUBCASE("an edit") {
    Json red;
    red["data"]["colour"] = "red";
    const Program& run = expect(1, line, meanwhile([&] { member1.patch(config, red); }));
    CHECK(mentions(errors_of(run), "changed on the member, in data.colour"));
    CHECK(!control_plane.store.get(config));
    expect(0, line);
    CHECK(member1.store.get(config).value().text("data.colour") == "red");
  }
  SUBCASE("a deletion") {
    expect(1, line, meanwhile([&] { member1.remove(config); }));
    CHECK(!control_plane.store.get(config));
    CHECK(!member1.store.get(config));
  }
}

TEST_SUITE_END();

}  // namespace
}  // namespace faults
