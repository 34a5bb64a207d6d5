#include <algorithm>

#include <doctest/doctest.h>

#include "core/api/condition.hpp"
#include "core/api/kinds.hpp"
#include "tests/unit/core/controllers/running_core.hpp"

using namespace core;

namespace {

const ObjectRef k_contested_map{kinds::k_config_map, "default", "settings"};

struct ContestedFieldWorld : testing::RunningCore {
  ContestedFieldWorld() {
    add_policy(kinds::k_config_map, testing::placed_on("m1, m2"));
    create(kinds::k_config_map, "{metadata: {name: settings}, data: {colour: blue}}");
  }

  std::optional<Condition> condition_on(const std::string& cluster, const char* type) {
    return find_condition(work_of(cluster, k_contested_map).value_or(Object()), type);
  }
};

}  // namespace

TEST_CASE_FIXTURE(ContestedFieldWorld,
                  "F20: repairs of a field that keeps being reverted back off, and are reported") {
  steps.clear();
  for (int i = 0; i < 3000; ++i) {
    REQUIRE(server("m1").write({.verb = Verb::patch,
                                .ref = k_contested_map,
                                .body = testing::object("data: {colour: red}")}));
    loop.run_for(200ms);
  }
  const auto is_on_member = [](const Step& step) { return step.endpoint.cluster == "m1"; };
  CHECK(std::count_if(steps.begin(), steps.end(), is_on_member) < 16);
  CHECK(steps.size() < 25);
  CHECK(condition_on("m1", "Applied").value_or(Condition()).status == "True");
  CHECK(condition_on("m1", "Contested").value_or(Condition()).message ==
        "ConfigMap default/settings: something on the member keeps changing data.colour");
  CHECK(has_event("FieldContested"));

  SUBCASE("the Contested condition is removed when the other writer stops") {
    settle(7min);
    CHECK(copy_on("m1", k_contested_map).text("data.colour") == "blue");
  }
  SUBCASE("a change of the template is applied at once, and removes the condition") {
    patch("hub", k_contested_map, "data: {colour: green}");
    CHECK(copy_on("m1", k_contested_map).text("data.colour") == "green");
  }
  CHECK_FALSE(condition_on("m1", "Contested"));
}

TEST_CASE_FIXTURE(ContestedFieldWorld,
                  "F20: edits on the member that are minutes apart do not count as contested") {
  for (int i = 0; i < 8; ++i) {
    settle(2min);
    patch("m1", k_contested_map, "data: {colour: red}");
    CHECK(copy_on("m1", k_contested_map).text("data.colour") == "blue");
  }
  CHECK_FALSE(has_event("FieldContested"));
}

TEST_CASE_FIXTURE(ContestedFieldWorld,
                  "F20: a copy is not deleted once a user has removed its managed label") {
  patch("m1", k_contested_map, "metadata: {labels: {karmada.io/managed: null}}");
  remove("hub", k_contested_map);
  CHECK_FALSE(uid_on("m1", k_contested_map).empty());
  CHECK(uid_on("m2", k_contested_map).empty());
}
