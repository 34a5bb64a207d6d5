#include "core/controllers/execution/owned_volumes.hpp"

#include <doctest/doctest.h>

#include "core/api/kinds.hpp"
#include "core/controllers/placement/binding_targets.hpp"
#include "core/removal/volume_report.hpp"
#include "core/removal/volumes.hpp"
#include "tests/unit/core/controllers/running_core.hpp"

using namespace core;
using testing::k_octopus;
using testing::object;
using testing::placed_on;

namespace {

const ObjectRef k_owner{k_octopus, "default", "db"};

struct OwnedVolumesWorld : testing::RunningCore {
  /// Creates a PVC on the member with the Octopus `db` as its owner, as an operator would.
  void add_owned_claim(const std::string& member) {
    server(member).put(removal::k_claim_type, object(R"(
metadata:
  namespace: default
  name: data
  ownerReferences: [{apiVersion: example.io/v1, kind: Octopus, name: db, uid: )" +
                                                     uid_on(member, k_owner) + "}]"));
    settle();
  }

  Condition reported(const std::string& member, const ObjectRef& ref) {
    return find_condition(work_of(member, ref).value_or(Object()),
                          removal::k_owns_volumes_condition)
        .value_or(Condition());
  }
};

}  // namespace

TEST_CASE_FIXTURE(OwnedVolumesWorld, "the agent reports the PVCs that a copy owns") {
  create(k_octopus, "metadata: {name: db}");
  add_policy(k_octopus, placed_on("m1, m2"));
  CHECK(reported("m2", k_owner).status == "False");
  CHECK(reported("m1", k_owner).status.empty());

  SUBCASE("the Cluster is Ready") {}
  SUBCASE("the Cluster is not Ready") {
    set_ready("m2", false);
  }
  add_owned_claim("m2");
  CHECK(reported("m2", k_owner).status == "True");
  CHECK(reported("m2", k_owner).message == "default/data");
  remove("m2", {removal::k_claim_type, "default", "data"});
  CHECK(reported("m2", k_owner).status == "False");
  restart();
  CHECK(settle() == 0);
}

TEST_CASE_FIXTURE(OwnedVolumesWorld,
                  "the agent reports the PVCs retained by a StatefulSet that a copy owns") {
  create(k_octopus, "metadata: {name: db}");
  add_policy(k_octopus, placed_on("m2"));
  server("m2").put({"apps/v1", "StatefulSet", "statefulsets", true}, object(R"(
metadata: {namespace: default, name: inner,
  ownerReferences: [{apiVersion: example.io/v1, kind: Octopus, name: db, uid: u}]}
spec: {volumeClaimTemplates: [{metadata: {name: data}}]})"));
  server("m2").put(removal::k_claim_type,
                   object("metadata: {namespace: default, name: data-inner-0}"));
  settle();
  CHECK(reported("m2", k_owner).status == "False");
  CHECK(removal::reported_retained_claims(work_of("m2", k_owner).value_or(Object())) ==
        removal::Volumes{{removal::k_claim_type, "default", "data-inner-0"}});
}

TEST_CASE_FIXTURE(OwnedVolumesWorld,
                  "the agent sets no OwnsVolumes condition for a built-in kind without PVCs") {
  create(kinds::k_config_map, "metadata: {name: settings}");
  add_policy(kinds::k_config_map, placed_on("m2"));
  const ObjectRef settings{kinds::k_config_map, "default", "settings"};
  REQUIRE(work_of("m2", settings));
  CHECK(reported("m2", settings).status.empty());
}

TEST_CASE("a dependency stays after its workload's eviction only if it owns a PVC") {
  for (const std::string member : {"m1", "m2"}) {
    for (const bool owns_claim : {true, false}) {
      CAPTURE(member);
      CAPTURE(owns_claim);
      OwnedVolumesWorld world;
      world.create(kinds::k_customization, R"(
metadata: {name: needs-db}
spec:
  target: {apiVersion: v1, kind: ConfigMap}
  customizations:
    dependencyInterpretation:
      luaScript: >
        function GetDependencies(o)
          return {{apiVersion = 'example.io/v1', kind = 'Octopus', namespace = 'default', name = 'db'}}
        end)");
      world.create(k_octopus, "metadata: {name: db}");
      world.create(kinds::k_config_map, "metadata: {name: app}");
      world.add_policy(kinds::k_config_map,
                       "propagateDeps: true, schedulerName: other, " + placed_on(member));
      const ObjectRef parent = binding_ref("ConfigMap", "default", "app");
      world.patch("hub", parent, "spec: {clusters: [{name: " + member + "}]}");
      const std::string uid = world.copy_on(member, k_owner).uid();
      if (owns_claim) {
        world.add_owned_claim(member);
      }
      world.patch(
          "hub", parent,
          "spec: {clusters: [{name: m3}], gracefulEvictionTasks: [{fromCluster: " + member + "}]}");
      world.patch("hub", parent, "spec: {gracefulEvictionTasks: null}");
      CHECK(world.uid_on(member, k_owner) == (owns_claim ? uid : ""));
      CHECK(world.has_event(k_volume_kept_reason) == owns_claim);
    }
  }
}
