#include <doctest/doctest.h>

#include "core/api/kinds.hpp"
#include "core/controllers/manager/unsupported_features.hpp"
#include "tests/unit/core/controllers/running_core.hpp"

using namespace core;

namespace {

struct ScriptWorld : testing::RunningCore {
  void customize(const std::string& field, const std::string& script) {
    create(kinds::k_customization,
           "{metadata: {name: rules}, spec: {target: {apiVersion: example.io/v1, kind: Octopus}, "
           "customizations: {" +
               field + ": {luaScript: " + kubeio::to_text(script) + "}}}}");
  }

  void place(const std::string& clusters) {
    create(testing::k_octopus, "{metadata: {name: db}, spec: {size: 1}}");
    add_policy(testing::k_octopus, "propagateDeps: true, " + testing::placed_on(clusters));
  }

  std::string events() {
    std::string messages;
    for (const Object& event : control_plane().list({kinds::k_event})) {
      messages += event.text("message") + "\n";
    }
    return messages;
  }

  const ObjectRef db{testing::k_octopus, "default", "db"};
};

}  // namespace

TEST_CASE("a faulty health script causes an Event, and does not stop the propagation") {
  const std::pair<std::string, std::string> cases[] = {
      {"return unpack({}, -2 ^ 31, 2 ^ 31 - 1)", "too many results"},
      {"while true do pcall(function() while true do end end) end", "it ran for too long"},
      {"return ('a'):rep(5000):find('.-.-.-.-.-b')", "it ran for too long"},
      {"return ('a'):rep(3.2e6)", "larger than 3 MiB"},
  };
  for (const auto& one : cases) {
    ScriptWorld core;
    core.customize("healthInterpretation", "function InterpretHealth(o) " + one.first + " end");
    core.place("m1");
    INFO(one.first, core.events());
    CHECK_FALSE(core.uid_on("m1", core.db).empty());
    CHECK(core.has_event("InterpretHealthFailed"));
    CHECK(core.events().find(one.second) != std::string::npos);
  }
}

TEST_CASE_FIXTURE(ScriptWorld, "a script may return at most 1000 dependencies") {
  customize("dependencyInterpretation", R"(function GetDependencies(o)
    local all = {}
    for i = 1, 1001 do all[i] = {apiVersion = 'v1', kind = 'Secret', name = 's' .. i} end
    return all end)");
  place("m1");
  CHECK(events().find("more than 1000 dependencies") != std::string::npos);
}

TEST_CASE_FIXTURE(ScriptWorld,
                  "a status script whose result changes on every run causes no write loop") {
  customize("statusAggregation", R"(function AggregateStatus(o, items)
    o.status = {runs = (o.status and o.status.runs or 0) + 1, items = #items}
    return o end)");
  place("m1");
  const auto items = [&] {
    return kubeio::integer_at(copy_on("hub", db).json(), "status.items", -1);
  };
  CHECK(items() == 1);
  edit_policy(testing::placed_on("m1, m3"));
  CHECK(items() == 2);
  CHECK(settle() == 0);
}

TEST_CASE_FIXTURE(ScriptWorld,
                  "a status script gets an empty table if no member reports a status") {
  customize("statusAggregation",
            "function AggregateStatus(o, items) o.status = {items = #items} return o end");
  place("m1");
  edit_policy(testing::placed_on("nowhere"));
  CHECK(kubeio::integer_at(copy_on("hub", db).json(), "status.items", -1) == 0);
}

TEST_CASE_FIXTURE(ScriptWorld, "the startup check compiles every script, and runs none") {
  const auto check = [&](bool allowed) {
    Driver fresh(loop, connector(), *this);
    fresh.connect(k_control_plane, {.server = "https://hub"});
    return fresh.run(Job{"check", {find_unsupported(allowed)}});
  };
  customize("retention", "::again:: goto again");
  CHECK(check(false).errors.empty());
  patch("hub", {kinds::k_customization, "", "rules"},
        R"(spec: {customizations: {statusReflection: {luaScript: "\nx = = 1"}}})");
  const auto errors = check(false).errors;
  REQUIRE(errors.size() == 1);
  CHECK(errors[0].kind == ErrorKind::refused);
  CHECK(errors[0].object == "ResourceInterpreterCustomization rules");
  CHECK(errors[0].cause.find("statusReflection.luaScript, which does not compile (script:2:") !=
        std::string::npos);
  CHECK(check(true).notes.size() == 1);
}
