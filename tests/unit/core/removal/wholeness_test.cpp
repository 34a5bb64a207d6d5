// An application moves, stays or is taken back as a whole.
#include <doctest/doctest.h>
#include <fmt/core.h>

#include "core/api/kinds.hpp"
#include "core/operations/simulate/outage.hpp"
#include "tests/unit/core/removal/members.hpp"

using namespace core;
using testing::k_a_before_b;
using testing::Members;

namespace {

const std::string k_whole_web = "ConfigMap/web Deployment/web Ingress/web Service/web";
const std::string k_front_to_back = "Ingress/web Service/web Deployment/web ConfigMap/web";
const std::string k_on_a = "placement: {clusterAffinity: {clusterNames: [a]}}";

}  // namespace

TEST_CASE("an application leaves from the front to the back, in a failover and in a drain") {
  Members world;
  world.place("web", k_a_before_b, Members::web());
  SUBCASE("failover") {
    world.taint("a");
  }
  SUBCASE("drain") {
    CHECK(world.drain().errors.empty());
  }
  CHECK(world.on("b") == k_whole_web);
  CHECK(world.deleted_on("a") == k_front_to_back);
  CHECK(world.task_count() == 0);
}

TEST_CASE("an application whose workload never starts stays whole, and is taken back whole") {
  Members world;
  world.failing = {"b Deployment/web"};
  world.place("web", k_a_before_b, Members::web());
  SUBCASE("the taint is lifted") {
    world.taint("a");
    CHECK(world.condition("EvictionHeld", "web-service") == "StillNeeded");
    world.taint("a", false);
  }
  SUBCASE("the drain is cancelled") {
    CHECK(world.drain().errors.front().kind == ErrorKind::unfinished);
    CHECK(world.on("b") == k_whole_web);
    CHECK(world.cancel_drain().errors.empty());
    CHECK(world.cancel_drain().steps.empty());
  }
  CHECK(world.deleted_on("a").empty());
  CHECK(world.on("b").empty());
  CHECK(world.task_count() == 0);
  CHECK(world.targets("web-service") == "a");
}

TEST_CASE("a backend stays while its Ingress has no address, but only if the old one has") {
  Members world;
  world.with_address = {"a"};
  world.place("web", k_a_before_b, Members::web());
  CHECK_FALSE(world.drain().errors.empty());
  CHECK(world.deleted_on("a").empty());
  SUBCASE("it gets one") {
    world.with_address.insert("b");
    CHECK(world.drain().errors.empty());
    CHECK(world.deleted_on("a") == k_front_to_back);
  }
  SUBCASE("the drain is cancelled") {
    CHECK(world.cancel_drain().errors.empty());
    CHECK(world.deleted_on("a").empty());
    CHECK(world.on("b").empty());
  }
}

TEST_CASE("a Service that is on every member does not hold its backend, and a pinned one does") {
  Members world;
  const auto web = Members::web();
  std::string deleted;
  SUBCASE("on every member") {
    world.place("front", "placement: {}", {web[0], web[1]});
    deleted = "Deployment/web ConfigMap/web";
  }
  SUBCASE("pinned") {
    world.place("front", k_on_a, {web[0], web[1]});
  }
  SUBCASE("behind a pinned Ingress") {
    world.place("route", k_on_a, {web[0]});
    world.place("front", "placement: {}", {web[1]});
  }
  world.place("back", k_a_before_b, {web[2], web[3]});
  world.taint("a");
  CHECK(world.deleted_on("a") == deleted);
}

TEST_CASE("one application that cannot move keeps no other of its policy, and what they share") {
  Members world;
  auto templates = Members::web();
  for (std::string yaml : Members::web("api")) {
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
  CHECK(world.on("a") == "ConfigMap/api " + k_whole_web);
  CHECK(world.on("b") == "ConfigMap/api ConfigMap/web Deployment/api Ingress/api Service/api");
}

TEST_CASE("a workload that an override scales down replaces nothing") {
  for (const auto& [placement, replicas] :
       {std::pair(std::string("placement: {}"), 0), {k_a_before_b, 0}, {k_a_before_b, 1}}) {
    const std::string what = fmt::format("{} with {}", placement, replicas);
    INFO(what);
    Members world;
    world.control_plane().put(kinds::k_override, testing::object(fmt::format(R"(
metadata: {{namespace: default, name: few}}
spec:
  resourceSelectors: [{{apiVersion: apps/v1, kind: Deployment}}]
  overrideRules:
  - targetCluster: {{clusterNames: [b]}}
    overriders: {{plaintext: [{{path: /spec/replicas, operator: replace, value: {}}}]}})",
                                                                             replicas)));
    world.place("web", placement, Members::web());
    CHECK(world.drain().errors.empty());
    CHECK(world.said("Deployment default/web").starts_with("an override holds its copy on b"));
    CHECK(world.task_count() == 0);
    world.taint("a");
    CHECK(world.deleted_on("a").empty());
  }
}

TEST_CASE("under Directly an application leaves as a whole, and then starts") {
  Members world;
  world.place("web", k_a_before_b + ", failover: {cluster: {purgeMode: Directly}}", Members::web());
  SUBCASE("failover") {
    world.taint("a");
    CHECK(world.deleted_on("a") == k_front_to_back);
  }
  SUBCASE("drain") {
    CHECK(world.drain({.allows_downtime = true}).errors.empty());
    CHECK(world.deleted_on("a").find("Deployment") < world.deleted_on("a").find("ConfigMap"));
  }
  CHECK(world.on("a").empty());
  CHECK(world.on("b") == k_whole_web);
}

TEST_CASE("under Karmada's rules, rescue keeps an application whole until one side is healthy") {
  Members world(stock_settings(testing::k_with_failover));
  world.failing = {"b Deployment/web"};
  world.place("web", k_a_before_b, Members::web());
  world.set_up("a", false);
  world.taint("a");
  world.loop.run_for(11min);
  CHECK(world.rescue().errors.empty());
  CHECK(world.rescued.entries.at("Service default/web").found.verdict == RescueVerdict::replacing);
  world.taint("a", false);
  world.set_up("a", true);
  CHECK(world.deleted_on("a").empty());
  SUBCASE("the replacement recovers") {
    world.failing.clear();
    world.run();
    CHECK(world.rescue().errors.empty());
    CHECK(world.on("a").empty());
    CHECK(world.on("b") == k_whole_web);
  }
  SUBCASE("it does not") {
    CHECK(world.rescue().errors.empty());
    CHECK(world.deleted_on("a").empty());
    CHECK(world.on("b").empty());
  }
  CHECK(world.task_count() == 0);
}

TEST_CASE("an operator leaves only after it has finalized its custom resources") {
  Members world;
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
  CHECK(world.said("Deployment default/operator") ==
        "it goes after it has finalized Database default/orders");
  set_finalizers("null");
  CHECK(world.drain().errors.empty());
  CHECK(world.on("a").empty());
}

TEST_CASE("a copy that an override suspends or scales to zero replaces nothing, in any kind") {
  Members world;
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
  CHECK(world.said("Database default/orders") == "an override stops its copy on b");
  CHECK(world.deleted_on("a").empty());
}

TEST_CASE("a workload whose dispatching is suspended keeps its Service through a failover") {
  Members world;
  const auto web = Members::web();
  world.place("front", k_a_before_b, {web.at(1)});
  world.place("back", k_a_before_b, {web.at(2)});
  REQUIRE(world.control_plane().write(
      {.verb = Verb::patch,
       .ref = {kinds::k_cluster_policy, "", "back"},
       .body =
           testing::object("spec: {suspension: {dispatchingOnClusters: {clusterNames: [a]}}}")}));
  world.run();
  world.taint("a");
  CHECK(world.on("b") == "Deployment/web Service/web");
  CHECK(world.deleted_on("a").empty());
}

TEST_CASE("a route holds the Service of another namespace in a failover") {
  Members world;
  world.control_plane().put(kinds::k_work, testing::object(R"(
metadata: {namespace: karmada-es-a, name: route}
spec: {workload: {manifests: [{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute,
  metadata: {namespace: edge, name: shop},
  spec: {rules: [{backendRefs: [{namespace: default, name: web}]}]}}]}})"));
  world.place("web", k_a_before_b, {Members::web().at(1)});
  world.taint("a");
  CHECK(world.on("b") == "Service/web");
  CHECK(world.deleted_on("a").empty());
}
