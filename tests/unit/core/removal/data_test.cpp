// Tests that no volume, and no object that Karmada does not manage, is deleted without an opt-in.
#include "core/removal/data.hpp"

#include <algorithm>

#include <doctest/doctest.h>
#include <fmt/core.h>

#include "core/api/kinds.hpp"
#include "core/api/work_name.hpp"
#include "core/operations/simulate/outage.hpp"
#include "tests/unit/core/removal/members.hpp"

using namespace core;
using testing::k_a_before_b;
using testing::RemovalWorld;

namespace {

const std::string k_database = "{kind: Database, metadata: {name: orders}}";
const std::string k_data_claim = "{kind: PersistentVolumeClaim, metadata: {name: data}}";
const std::string k_definition =
    R"({kind: CustomResourceDefinition, metadata: {name: databases.example.com},
  spec: {group: example.com, names: {kind: Database, plural: databases}}})";

void opt_in(RemovalWorld& world, const ObjectRef& ref) {
  Json patch;
  patch["metadata"]["annotations"][removal::k_opt_in_annotation] = "true";
  REQUIRE(world.control_plane().write({.verb = Verb::patch, .ref = ref, .body = Object(patch)}));
  world.run();
}

}  // namespace

TEST_CASE("a failover does not delete a CRD, which would delete the member's own objects") {
  RemovalWorld world;
  world.place("crd", k_a_before_b, {k_definition});
  world.taint("a");
  CHECK(world.objects_on("b") == "CustomResourceDefinition/databases.example.com");
  CHECK(world.deleted_on("a").empty());
}

TEST_CASE("a copy that indirectly owns a PVC stays until the user opts in to its deletion") {
  RemovalWorld world;
  world.place("db", k_a_before_b, {k_database});
  const auto owner = world.server("a").get(world.ref("Database/orders"));
  world.server("a").put(
      world.type("StatefulSet"),
      testing::object(fmt::format(
          "metadata: {{namespace: default, name: inner, ownerReferences: [{{apiVersion: "
          "example.com/v1, kind: Database, name: orders, uid: '{}'}}]}}",
          owner->uid())));
  world.add_claim("a", "orders-data", "StatefulSet/inner");
  CHECK(world.drain().errors.empty());
  CHECK(world.drain_result("Database default/orders") ==
        "deleting it would delete PersistentVolumeClaim default/orders-data");
  CHECK(world.objects_on("b").empty());
  world.taint("a");
  CHECK(world.condition("EvictionHeld", "orders-database") == "VolumeKept");
  CHECK(world.deleted_on("a").empty());
  SUBCASE("with an annotation on the template") {
    opt_in(world, world.ref("Database/orders"));
  }
  SUBCASE("with an annotation on the policy") {
    opt_in(world, {kinds::k_cluster_policy, "", "db"});
  }
  SUBCASE("with drain --delete-volumes") {
    CHECK(world.drain({.deletes_volumes = true}).errors.empty());
  }
  CHECK(world.deleted_on("a") == "Database/orders");
}

TEST_CASE("a custom resource that owns nothing is deleted, but only once the member is readable") {
  RemovalWorld world;
  world.place("db", k_a_before_b, {k_database});
  world.server("a").set_outage(Error{.cause = "refused", .reason = kubeio::k_unreachable});
  world.taint("a");
  CHECK(world.condition("EvictionHeld", "orders-database") == "Unchecked");
  CHECK(world.tasks("orders-database") == "a!");
  world.server("a").set_outage(std::nullopt);
  world.run();
  CHECK(world.deleted_on("a") == "Database/orders");
}

TEST_CASE("a Pod's ephemeral volume does not count as data") {
  RemovalWorld world;
  world.place("web", k_a_before_b, RemovalWorld::web());
  for (const char* name : {"hub", "a"}) {
    world.server(name).discovery.resources.push_back({kinds::k_pod, {"list"}, true});
  }
  world.server("a").put(kinds::k_pod, testing::object(R"(metadata: {namespace: default, name: web-1,
    ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: web, uid: u}]})"));
  world.add_claim("a", "web-1-scratch", "Pod/web-1");
  world.taint("a");
  CHECK(world.objects_on("a").empty());
}

TEST_CASE("purgeMode Directly deletes no data without an opt-in, and starts no second copy") {
  RemovalWorld world;
  world.place("db", k_a_before_b + ", failover: {cluster: {purgeMode: Directly}}", {k_database});
  world.add_claim("a", "orders-data", "Database/orders");
  CHECK(world.drain({.allows_downtime = true}).errors.empty());
  world.taint("a");
  CHECK(world.condition("EvictionHeld", "orders-database") == "VolumeKept");
  CHECK(world.deleted_on("a").empty());
  CHECK(world.objects_on("b").empty());
  CHECK(world.drain({.deletes_volumes = true}).errors.empty());
  CHECK(world.deleted_on("a").empty());
  CHECK(world.drain({.deletes_volumes = true, .allows_downtime = true}).errors.empty());
  CHECK(world.deleted_on("a") == "Database/orders");
  CHECK(world.objects_on("b") == "Database/orders");
}

TEST_CASE("a custom resource whose StatefulSet retains PVCs moves only with --delete-volumes") {
  RemovalWorld world;
  world.place("db", k_a_before_b, {k_database});
  world.server("a").put(world.type("StatefulSet"), testing::object(R"(
metadata: {namespace: default, name: inner,
  ownerReferences: [{apiVersion: example.com/v1, kind: Database, name: orders, uid: u}]}
spec: {volumeClaimTemplates: [{metadata: {name: data}}]})"));
  world.server("a").put(removal::k_claim_type,
                        testing::object("metadata: {namespace: default, name: data-inner-0}"));
  CHECK(world.drain().errors.empty());
  CHECK(world.drain_result("Database default/orders") ==
        "its new copy would start on an empty volume");
  const Outcome outcome = world.drain({.deletes_volumes = true});
  CHECK(world.drain_result("Database default/orders") == "moved");
  CHECK(std::any_of(outcome.notes.begin(), outcome.notes.end(), [](const Note& note) {
    return note.object == "PersistentVolumeClaim default/data-inner-0";
  }));
}

TEST_CASE("a cancelled eviction keeps a replacement that owns a PVC") {
  RemovalWorld world;
  world.failing = {"b Deployment/web"};
  world.place("web", k_a_before_b, RemovalWorld::web());
  world.taint("a");
  world.add_claim("b", "written", "Deployment/web");
  world.taint("a", false);
  CHECK(world.targets() == "a:2");
  CHECK(world.tasks() == "b!");
  CHECK(world.deleted_on("b").empty());
}

TEST_CASE("a drain with --delete-volumes names the PVCs that a StatefulSet retains") {
  RemovalWorld world;
  world.place("db", k_a_before_b, {R"({kind: StatefulSet, metadata: {name: db}, spec: {replicas: 1,
    template: {spec: {}}, volumeClaimTemplates: [{metadata: {name: data}}]}})"});
  for (const std::string name : {"data-db-0", "data-db-1", "data-db-other-0"}) {
    world.server("a").put(removal::k_claim_type,
                          testing::object("metadata: {namespace: default, name: " + name + "}"));
  }
  CHECK(world.drain().errors.empty());
  CHECK(world.drain_result("StatefulSet default/db") ==
        "its new copy would start on an empty volume");
  const Outcome outcome = world.drain({.deletes_volumes = true});
  CHECK(world.drain_result("StatefulSet default/db") == "moved");
  std::vector<std::string> kept;
  for (const Note& note : outcome.notes) {
    if (note.kind == Note::Kind::kept) {
      kept.push_back(note.object);
    }
  }
  CHECK(kept == std::vector<std::string>{"PersistentVolumeClaim default/data-db-0",
                                         "PersistentVolumeClaim default/data-db-1"});
}

TEST_CASE("under Karmada's rules, rescue saves a PVC, and a custom resource of unknown health") {
  RemovalWorld world(stock_settings(testing::k_with_failover));
  std::string saved = "PersistentVolumeClaim default/data";
  SUBCASE("a PVC") {
    world.place("data", k_a_before_b, {k_data_claim});
  }
  SUBCASE("a PVC that is a dependency") {
    world.create(removal::k_claim_type, "metadata: {name: data}");
    world.place("web", k_a_before_b + ", propagateDeps: true",
                {R"({kind: Deployment, metadata: {name: web},
      spec: {replicas: 1, template: {spec: {volumes: [{persistentVolumeClaim: {claimName: data}}]}}}})"});
  }
  SUBCASE("a custom resource") {
    world.place("db", k_a_before_b, {k_database});
    saved = "Database default/orders";
  }
  SUBCASE("a custom resource whose PVCs the agent could not list") {
    world.place("db", k_a_before_b, {k_database});
    saved = "Database default/orders";
    world.set_ready_condition("a", false);
    world.patch(work_ref("a", "Database", "default", "orders"),
                "status: {conditions: [{type: OwnsVolumes, status: Unknown, message: refused}]}",
                "status");
  }
  world.set_ready_condition("a", false);
  world.taint("a");
  world.loop.run_for(11min);
  CHECK(world.rescue().errors.empty());
  INFO(world.rescue_summary.entries.at(saved).found.reason);
  CHECK(world.rescue_summary.entries.at(saved).result == RescueResult::saved);
  CHECK(world.rescue().steps.empty());
  world.set_ready_condition("a", true);
  CHECK(world.deleted_on("a").find(saved.substr(0, 8)) == std::string::npos);
  CHECK(world.objects_on("a").find(saved.substr(0, 8)) != std::string::npos);
}

TEST_CASE("--delete-volumes does not delete a CRD while the member has its own objects of it") {
  RemovalWorld world;
  world.place("crd", k_a_before_b, {k_definition});
  world.server("a").put(world.type("Database"),
                        testing::object("metadata: {namespace: default, name: mine}"));
  CHECK(world.drain({.deletes_volumes = true}).errors.empty());
  CHECK(world.drain_result("CustomResourceDefinition databases.example.com") ==
        "it also holds Database default/mine, which Karmada does not delete");
  CHECK(world.deleted_on("a").empty());
  opt_in(world, world.ref("CustomResourceDefinition/databases.example.com"));
  CHECK(world.drain({.deletes_volumes = true}).errors.empty());
  CHECK(world.deleted_on("a") == "CustomResourceDefinition/databases.example.com");
}

TEST_CASE("a CRD is deleted only after the garbage collector has deleted its objects' PVCs") {
  RemovalWorld world;
  world.place("db", k_a_before_b, {k_definition, k_database});
  // The owner reference has another UID, so that the in-memory server does not garbage-collect the
  // PVC.
  world.server("a").put(removal::k_claim_type, testing::object(R"(
metadata: {namespace: default, name: orders-data,
  ownerReferences: [{apiVersion: example.com/v1, kind: Database, name: orders, uid: u}]})"));
  CHECK_FALSE(world.drain({.deletes_volumes = true}).errors.empty());
  CHECK(world.deleted_on("a") == "Database/orders");
  REQUIRE(world.server("a").write(
      {.verb = Verb::remove, .ref = world.ref("PersistentVolumeClaim/orders-data")}));
  CHECK(world.drain({.deletes_volumes = true}).errors.empty());
  CHECK(world.objects_on("a").empty());
}

TEST_CASE("a copy that owns a Namespace on the member counts as data") {
  RemovalWorld world;
  world.place("tenant", k_a_before_b, {"{kind: ClusterRole, metadata: {name: tenant}}"});
  const ResourceType& type = kinds::k_namespace;
  world.server("a").put(type, testing::object(R"(metadata: {name: team, ownerReferences: [
    {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, name: tenant, uid: u}]})"));
  CHECK(world.drain().errors.empty());
  CHECK(world.drain_result("ClusterRole tenant") == "deleting it would delete Namespace team");
  world.taint("a");
  CHECK(world.deleted_on("a").empty());
}

TEST_CASE("a drain deletes nothing while the member answers with errors, whatever the kind") {
  RemovalWorld world;
  world.place("web", k_a_before_b, RemovalWorld::web());
  world.add_claim("a", "cache", "Deployment/web");
  world.server("a").set_outage(Error{.cause = "etcd is down", .status = 500});
  CHECK_FALSE(world.drain().errors.empty());
  world.server("a").set_outage(std::nullopt);
  world.run();
  CHECK(world.deleted_on("a").empty());
}

TEST_CASE("a Cluster that is deleted without a detach leaves the volumes on the member") {
  RemovalWorld world;
  world.place("db", k_a_before_b,
              {k_database, k_data_claim, "{kind: ConfigMap, metadata: {name: settings}}"});
  world.add_claim("a", "orders-data", "Database/orders");
  const ObjectRef cluster{kinds::k_cluster, "", "a"};
  REQUIRE(world.control_plane().write({.verb = Verb::patch,
                                       .ref = cluster,
                                       .body = testing::object("metadata: {finalizers: [held]}")}));
  REQUIRE(world.control_plane().write({.verb = Verb::remove, .ref = cluster}));
  world.run();
  CHECK(world.deleted_on("a") == "ConfigMap/settings");
  CHECK(world.objects_on("a").empty());
}
