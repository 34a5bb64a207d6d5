#include "core/interpreter/removed_scripts.hpp"

#include <doctest/doctest.h>

#include "core/api/condition.hpp"
#include "core/api/kinds.hpp"
#include "core/removal/volumes.hpp"
#include "tests/unit/core/controllers/running_core.hpp"

using namespace core;
using testing::k_octopus;
using testing::placed_on;

namespace {

const ObjectRef k_scripted{k_octopus, "default", "db"};
const ObjectRef k_named_claim{removal::k_claim_type, "default", "data"};
const ObjectRef k_rules{kinds::k_customization, "", "rules"};

constexpr const char* k_all_scripts = R"(
metadata: {name: rules}
spec:
  target: {apiVersion: example.io/v1, kind: Octopus}
  customizations:
    replicaResource: {luaScript: "function GetReplicas(o) return o.spec.size, nil end"}
    replicaRevision: {luaScript: "function ReviseReplica(o, n) o.spec.size = n return o end"}
    retention: {luaScript: "function Retain(o, live) o.spec.node = live.spec.node return o end"}
    healthInterpretation: {luaScript: "function InterpretHealth(o) return false end"}
    dependencyInterpretation:
      luaScript: >
        function GetDependencies(o)
          return {{apiVersion = 'v1', kind = 'PersistentVolumeClaim', namespace = 'default', name = o.spec.claim}}
        end)";

/// A custom resource of the kind Octopus, which Lua scripts interpret. Its 4 replicas are divided
/// between m1 and m2, and it has a PVC as a dependency.
struct RemovedScriptsWorld : testing::RunningCore {
  RemovedScriptsWorld() {
    create(kinds::k_customization, k_all_scripts);
    create(removal::k_claim_type, "metadata: {name: data}");
    create(k_octopus, "{metadata: {name: db}, spec: {size: 4, claim: data}}");
    add_policy(k_octopus, "propagateDeps: true, " + placed_on("m1, m2", true));
    for (const char* member : {"m1", "m2"}) {
      patch(member, k_scripted, "spec: {node: chosen-here}");
      REQUIRE(kubeio::integer_at(copy_on(member, k_scripted).json(), "spec.size") == 2);
      REQUIRE(copy_on(member, k_scripted).text("spec.node") == "chosen-here");
    }
    before = members();
  }

  std::string members() {
    std::string text;
    for (const char* member : {"m1", "m2", "m3"}) {
      for (const ObjectRef& ref : {k_scripted, k_named_claim}) {
        text += kubeio::to_text(server(member).get(ref).value_or(Object()).json());
      }
    }
    return text;
  }

  void check_nothing_changed() {
    CHECK(members() == before);
    const Binding binding = binding_of(k_scripted);
    CHECK(binding.replicas == 4);
    CHECK(binding.clusters == std::vector<TargetCluster>{{"m1", 2}, {"m2", 2}});
    for (const char* member : {"m1", "m2"}) {
      CHECK(binding.health_in(member) != Health::healthy);
      const Object work = work_of(member, k_scripted).value_or(Object());
      CHECK(work.json()["status"]["manifestStatuses"][0]["health"] != "Healthy");
    }
  }

  std::string before;
};

}  // namespace

TEST_CASE_FIXTURE(RemovedScriptsWorld,
                  "deleting a customization changes no copy, and neither does restoring it") {
  SUBCASE("while the core runs") {
    remove("hub", k_rules);
  }
  SUBCASE("while the core is stopped") {
    stop();
    remove("hub", k_rules);
    restart();
  }
  settle(2min);
  check_nothing_changed();
  CHECK(has_event(k_script_removed));
  restart();
  settle();
  check_nothing_changed();

  create(kinds::k_customization, k_all_scripts);
  check_nothing_changed();
  CHECK(binding_of(k_scripted).health_in("m1") == Health::unhealthy);
  patch("hub", k_scripted, "spec: {claim: other}");
  CHECK(uid_on("m1", k_named_claim).empty());
}

TEST_CASE("removing any one script from a customization changes no copy") {
  for (const std::string field : {"replicaResource", "replicaRevision", "retention",
                                  "healthInterpretation", "dependencyInterpretation"}) {
    CAPTURE(field);
    RemovedScriptsWorld world;
    world.patch("hub", k_rules, "spec: {customizations: {" + field + ": null}}");
    world.check_nothing_changed();
    CHECK(world.has_event(k_script_removed));
    world.restart();
    world.settle();
    world.check_nothing_changed();
  }
}

TEST_CASE_FIXTURE(RemovedScriptsWorld,
                  "a removed script blocks a template's edits, but not its deletion") {
  remove("hub", k_rules);
  patch("hub", k_scripted, "spec: {size: 6, colour: red}");
  edit_policy(placed_on("m3", true));
  check_nothing_changed();
  remove("hub", k_scripted);
  CHECK(uid_on("m1", k_scripted).empty());
  CHECK(uid_on("m2", k_named_claim).empty());
}

TEST_CASE_FIXTURE(RemovedScriptsWorld,
                  "a Work's Applied condition names the removed Retain that blocks an edit") {
  patch("hub", k_rules, "spec: {customizations: {retention: null}}");
  patch("hub", k_scripted, "spec: {colour: red}");
  check_nothing_changed();
  const auto applied = find_condition(work_of("m2", k_scripted).value_or(Object()), "Applied");
  CHECK(applied.value_or(Condition()).message.find("supplies Retain") != std::string::npos);

  patch("hub", k_rules,
        "metadata: {annotations: {musterctl.karmada.io/forget-removed-scripts: 'true'}}");
  patch("hub", k_rules, "metadata: {annotations: null}");
  patch("hub", k_scripted, "spec: {colour: blue}");
  CHECK(copy_on("m2", k_scripted).text("spec.colour") == "blue");
}

TEST_CASE_FIXTURE(RemovedScriptsWorld,
                  "a copy that is created while InterpretHealth is removed has unknown health") {
  patch("hub", k_rules, "spec: {customizations: {healthInterpretation: null}}");
  edit_policy(placed_on("m1, m2, m3", true));
  const Object work = work_of("m3", k_scripted).value_or(Object());
  CHECK(work.json()["status"]["manifestStatuses"][0]["health"] == "Unknown");
}

TEST_CASE_FIXTURE(RemovedScriptsWorld,
                  "a removed GetDependencies keeps only the dependencies that it had returned") {
  const ObjectRef settings{kinds::k_config_map, "default", "settings"};
  create(kinds::k_config_map, "metadata: {name: settings}");
  patch("hub", k_scripted, "spec: {settings: settings}");
  create(kinds::k_customization, R"(
metadata: {name: second}
spec:
  target: {apiVersion: example.io/v1, kind: Octopus}
  customizations:
    dependencyInterpretation:
      luaScript: >
        function GetDependencies(o)
          return {{apiVersion = 'v1', kind = 'ConfigMap', namespace = 'default', name = o.spec.settings}}
        end)");
  const std::string claim = uid_on("m1", k_named_claim);
  REQUIRE_FALSE(uid_on("m1", settings).empty());
  patch("hub", k_rules, "spec: {customizations: {dependencyInterpretation: null}}");
  patch("hub", k_scripted, "spec: {settings: other}");
  CHECK(uid_on("m1", k_named_claim) == claim);
  CHECK(uid_on("m1", settings).empty());
  CHECK(has_event(k_script_removed));
}

TEST_CASE_FIXTURE(RemovedScriptsWorld,
                  "replicas and dependencies are kept even if the binding records no scripts") {
  stop();
  patch("hub", binding_ref("Octopus", "default", "db"),
        "metadata: {annotations: {musterctl.karmada.io/interpreter-scripts: null, "
        "musterctl.karmada.io/dependency-sources: null}}");
  remove("hub", k_rules);
  restart();
  settle();
  check_nothing_changed();
}

TEST_CASE_FIXTURE(testing::RunningCore,
                  "the built-in interpreter does not take the place of a removed script") {
  create(kinds::k_customization, R"(
metadata: {name: rules}
spec:
  target: {apiVersion: apps/v1, kind: Deployment}
  customizations:
    dependencyInterpretation:
      luaScript: >
        function GetDependencies(o)
          return {{apiVersion = 'v1', kind = 'PersistentVolumeClaim', namespace = 'default', name = 'data'}}
        end)");
  create(removal::k_claim_type, "metadata: {name: data}");
  create(kinds::k_deployment, "{metadata: {name: web}, spec: {replicas: 1}}");
  add_policy(kinds::k_deployment, "propagateDeps: true, " + placed_on("m1"));
  const std::string claim = copy_on("m1", k_named_claim).uid();
  remove("hub", k_rules);
  CHECK(uid_on("m1", k_named_claim) == claim);

  create(kinds::k_customization, R"(
metadata: {name: forget, annotations: {musterctl.karmada.io/forget-removed-scripts: "true"}}
spec: {target: {apiVersion: apps/v1, kind: Deployment}, customizations: {}})");
  CHECK(uid_on("m1", k_named_claim).empty());
}
