// Tests that the objects of an application, such as an Ingress, its Service and their Deployment,
// move, stay or are restored together.
#include <doctest/doctest.h>
#include <fmt/core.h>

#include "core/api/kinds.hpp"
#include "core/operations/simulate/outage.hpp"
#include "tests/unit/core/removal/members.hpp"

using namespace core;
using testing::k_a_before_b;
using testing::RemovalWorld;

namespace {

const std::string k_whole_web = "ConfigMap/web Deployment/web Ingress/web Service/web";
const std::string k_deletion_order = "Ingress/web Service/web Deployment/web ConfigMap/web";
const std::string k_on_a = "placement: {clusterAffinity: {clusterNames: [a]}}";

}  // namespace

TEST_CASE("an application is deleted in the order Ingress, Service, Deployment, ConfigMap") {
  RemovalWorld world;
  world.place("web", k_a_before_b, RemovalWorld::web());
  SUBCASE("failover") {
    world.taint("a");
  }
  SUBCASE("drain") {
    CHECK(world.drain().errors.empty());
  }
  CHECK(world.objects_on("b") == k_whole_web);
  CHECK(world.deleted_on("a") == k_deletion_order);
  CHECK(world.task_count() == 0);
}

TEST_CASE("a whole application stays if its replacement never starts, and can be restored") {
  RemovalWorld world;
  world.failing = {"b Deployment/web"};
  world.place("web", k_a_before_b, RemovalWorld::web());
  SUBCASE("the taint is lifted") {
    world.taint("a");
    CHECK(world.condition("EvictionHeld", "web-service") == "StillNeeded");
    world.taint("a", false);
  }
  SUBCASE("the drain is cancelled") {
    CHECK(world.drain().errors.front().kind == ErrorKind::unfinished);
    CHECK(world.objects_on("b") == k_whole_web);
    CHECK(world.cancel_drain().errors.empty());
    CHECK(world.cancel_drain().steps.empty());
  }
  CHECK(world.deleted_on("a").empty());
  CHECK(world.objects_on("b").empty());
  CHECK(world.task_count() == 0);
  CHECK(world.targets("web-service") == "a");
}

TEST_CASE("a backend stays until the new Ingress has an address, if the old Ingress has one") {
  RemovalWorld world;
  world.with_address = {"a"};
  world.place("web", k_a_before_b, RemovalWorld::web());
  CHECK_FALSE(world.drain().errors.empty());
  CHECK(world.deleted_on("a").empty());
  SUBCASE("the new Ingress gets an address") {
    world.with_address.insert("b");
    CHECK(world.drain().errors.empty());
    CHECK(world.deleted_on("a") == k_deletion_order);
  }
  SUBCASE("the drain is cancelled") {
    CHECK(world.cancel_drain().errors.empty());
    CHECK(world.deleted_on("a").empty());
    CHECK(world.objects_on("b").empty());
  }
}

TEST_CASE("a Service keeps its backend on a member only if it or its Ingress is pinned there") {
  RemovalWorld world;
  const auto web = RemovalWorld::web();
  std::string deleted;
  SUBCASE("the Service is on every member") {
    world.place("front", "placement: {}", {web[0], web[1]});
    deleted = "Deployment/web ConfigMap/web";
  }
  SUBCASE("the Service is pinned to the member") {
    world.place("front", k_on_a, {web[0], web[1]});
  }
  SUBCASE("the Service's Ingress is pinned to the member") {
    world.place("route", k_on_a, {web[0]});
    world.place("front", "placement: {}", {web[1]});
  }
  world.place("back", k_a_before_b, {web[2], web[3]});
  world.taint("a");
  CHECK(world.deleted_on("a") == deleted);
}

TEST_CASE("an application that cannot move holds back shared objects, but no other application") {
  RemovalWorld world;
  auto templates = RemovalWorld::web();
  for (std::string yaml : RemovalWorld::web("api")) {
    if (const auto at = yaml.find("configMap: {name: api"); at != std::string::npos) {
      yaml.replace(yaml.find("api", at), 3, "web");
    }
    templates.push_back(yaml);
  }
  world.failing = {"b Deployment/web"};
  world.place("both", k_a_before_b, templates);
  world.taint("a");
  CHECK(world.deleted_on("a") == "Ingress/api Service/api Deployment/api");
  world.taint("a", false);
  CHECK(world.objects_on("a") == "ConfigMap/api " + k_whole_web);
  CHECK(world.objects_on("b") ==
        "ConfigMap/api ConfigMap/web Deployment/api Ingress/api Service/api");
}

TEST_CASE("a copy that an override scales down does not count as a replacement") {
  for (const auto& [placement, replicas] :
       {std::pair(std::string("placement: {}"), 0), {k_a_before_b, 0}, {k_a_before_b, 1}}) {
    const std::string what = fmt::format("{} with {}", placement, replicas);
    INFO(what);
    RemovalWorld world;
    world.control_plane().put(kinds::k_override, testing::object(fmt::format(R"(
metadata: {{namespace: default, name: few}}
spec:
  resourceSelectors: [{{apiVersion: apps/v1, kind: Deployment}}]
  overrideRules:
  - targetCluster: {{clusterNames: [b]}}
    overriders: {{plaintext: [{{path: /spec/replicas, operator: replace, value: {}}}]}})",
                                                                             replicas)));
    world.place("web", placement, RemovalWorld::web());
    CHECK(world.drain().errors.empty());
    CHECK(world.drain_result("Deployment default/web")
              .starts_with("an override holds its copy on b"));
    CHECK(world.task_count() == 0);
    world.taint("a");
    CHECK(world.deleted_on("a").empty());
  }
}

TEST_CASE("under purgeMode Directly, a whole application is deleted before it starts elsewhere") {
  RemovalWorld world;
  world.place("web", k_a_before_b + ", failover: {cluster: {purgeMode: Directly}}",
              RemovalWorld::web());
  SUBCASE("failover") {
    world.taint("a");
    CHECK(world.deleted_on("a") == k_deletion_order);
  }
  SUBCASE("drain") {
    CHECK(world.drain({.allows_downtime = true}).errors.empty());
    CHECK(world.deleted_on("a").find("Deployment") < world.deleted_on("a").find("ConfigMap"));
  }
  CHECK(world.objects_on("a").empty());
  CHECK(world.objects_on("b") == k_whole_web);
}

TEST_CASE("under Karmada's rules, rescue keeps an application whole until one side is healthy") {
  RemovalWorld world(stock_settings(testing::k_with_failover));
  world.failing = {"b Deployment/web"};
  world.place("web", k_a_before_b, RemovalWorld::web());
  world.set_ready_condition("a", false);
  world.taint("a");
  world.loop.run_for(11min);
  CHECK(world.rescue().errors.empty());
  CHECK(world.rescue_summary.entries.at("Service default/web").found.verdict ==
        RescueVerdict::replacing);
  world.taint("a", false);
  world.set_ready_condition("a", true);
  CHECK(world.deleted_on("a").empty());
  SUBCASE("the replacement recovers") {
    world.failing.clear();
    world.run();
    CHECK(world.rescue().errors.empty());
    CHECK(world.objects_on("a").empty());
    CHECK(world.objects_on("b") == k_whole_web);
  }
  SUBCASE("the replacement stays unhealthy") {
    CHECK(world.rescue().errors.empty());
    CHECK(world.deleted_on("a").empty());
    CHECK(world.objects_on("b").empty());
  }
  CHECK(world.task_count() == 0);
}

TEST_CASE("an operator is deleted only after it has finalized its custom resources") {
  RemovalWorld world;
  world.place("operator", k_a_before_b,
              {R"({kind: Deployment, metadata: {name: operator},
                   spec: {replicas: 1, template: {spec: {serviceAccountName: operator}}}})",
               "{kind: ServiceAccount, metadata: {name: operator}}",
               R"({kind: ClusterRole, metadata: {name: operator},
                   rules: [{apiGroups: [example.com], resources: ['*'], verbs: [update]}]})",
               R"({kind: ClusterRoleBinding, metadata: {name: operator},
                   roleRef: {kind: ClusterRole, name: operator},
                   subjects: [{kind: ServiceAccount, namespace: default, name: operator}]})"});
  world.place("db", k_a_before_b, {"{kind: Database, metadata: {name: orders}}"});
  const auto set_finalizers = [&](const std::string& list) {
    REQUIRE(
        world.server("a").write({.verb = Verb::patch,
                                 .ref = world.ref("Database/orders"),
                                 .body = testing::object("metadata: {finalizers: " + list + "}")}));
  };
  set_finalizers("[example.com/cleanup]");
  CHECK_FALSE(world.drain().errors.empty());
  CHECK(world.deleted_on("a") == "Database/orders");
  CHECK(world.drain_result("Deployment default/operator") ==
        "it goes after it has finalized Database default/orders");
  set_finalizers("null");
  CHECK(world.drain().errors.empty());
  CHECK(world.objects_on("a").empty());
}

TEST_CASE("a custom resource that an override suspends or scales to zero is no replacement") {
  RemovalWorld world;
  std::string change = "{path: /spec/suspend, operator: replace, value: true}";
  SUBCASE("suspended") {}
  SUBCASE("no replicas") {
    change = "{path: /spec/replicas, operator: replace, value: 0}";
  }
  world.control_plane().put(kinds::k_override, testing::object(R"(
metadata: {namespace: default, name: stop}
spec:
  resourceSelectors: [{apiVersion: example.com/v1, kind: Database, namespace: default}]
  overrideRules: [{targetCluster: {clusterNames: [b]}, overriders: {plaintext: [)" +
                                                               change + "]}}]"));
  world.place("db", "placement: {clusterAffinity: {clusterNames: [a, b]}}",
              {"{kind: Database, metadata: {name: orders}, spec: {suspend: false, replicas: 2}}"});
  CHECK(world.drain().errors.empty());
  CHECK(world.drain_result("Database default/orders") == "an override stops its copy on b");
  CHECK(world.deleted_on("a").empty());
}

TEST_CASE("a workload whose dispatching is suspended keeps its Service through a failover") {
  RemovalWorld world;
  const auto web = RemovalWorld::web();
  world.place("front", k_a_before_b, {web.at(1)});
  world.place("back", k_a_before_b, {web.at(2)});
  REQUIRE(world.control_plane().write(
      {.verb = Verb::patch,
       .ref = {kinds::k_cluster_policy, "", "back"},
       .body =
           testing::object("spec: {suspension: {dispatchingOnClusters: {clusterNames: [a]}}}")}));
  world.run();
  world.taint("a");
  CHECK(world.objects_on("b") == "Deployment/web Service/web");
  CHECK(world.deleted_on("a").empty());
}

TEST_CASE("an HTTPRoute keeps its Service in another namespace on the member in a failover") {
  RemovalWorld world;
  world.control_plane().put(kinds::k_work, testing::object(R"(
metadata: {namespace: karmada-es-a, name: route}
spec: {workload: {manifests: [{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute,
  metadata: {namespace: edge, name: shop},
  spec: {rules: [{backendRefs: [{namespace: default, name: web}]}]}}]}})"));
  world.place("web", k_a_before_b, {RemovalWorld::web().at(1)});
  world.taint("a");
  CHECK(world.objects_on("b") == "Service/web");
  CHECK(world.deleted_on("a").empty());
}
