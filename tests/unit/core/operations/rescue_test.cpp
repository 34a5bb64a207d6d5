#include "core/operations/rescue/rescue.hpp"

#include <doctest/doctest.h>

#include "core/api/kinds.hpp"
#include "core/api/names.hpp"
#include "core/api/work_name.hpp"
#include "tests/unit/core/operations/outage_fixture.hpp"

using namespace core;

namespace {

const std::string k_only_a = "placement: {clusterAffinity: {clusterNames: [a]}}";
const std::string k_a_then_b = R"(placement: {clusterAffinities: [
  {affinityName: first, clusterNames: [a]}, {affinityName: second, clusterNames: [b]}]})";
const std::string k_purged_directly = ", failover: {cluster: {purgeMode: Directly}}";
const std::string k_web_object = "Deployment default/web";

/// Runs `rescue` while the controllers run. By default they behave as Karmada's do.
struct RescueWorld : testing::OutageWorld {
  using OutageWorld::OutageWorld;

  /// Makes `a` unready, which evicts its workloads. After `lasts`, removes its NoExecute taint, but
  /// leaves the cluster unready.
  void make_a_unready(Duration lasts) {
    set_ready("a", false);
    loop.run_for(lasts);
    set_taints("a", "[{key: cluster.karmada.io/not-ready, effect: NoSchedule}]");
  }

  Outcome rescue(const RescueOptions& options = {}, const std::string& name = "a") {
    for (const std::string lease : {k_manager_lease, k_scheduler_lease}) {
      control_plane().put(kinds::k_lease,
                          testing::object("{metadata: {namespace: karmada-system, name: " + lease +
                                          "}, spec: {holderIdentity: core}}"));
    }
    summary = {};
    Outcome outcome = driver.run(rescue_job({name, options, 1min}, summary));
    loop.run_for(5s);
    return outcome;
  }

  RescueVerdict verdict() const { return summary.entries.at(k_web_object).found.verdict; }
  RescueResult result() const { return summary.entries.at(k_web_object).result; }

  RescueSummary summary;
};

}  // namespace

TEST_CASE("rescue restores a member to a binding that has no replacement, and the result lasts") {
  const std::vector<std::string> policies = {
      k_only_a, k_only_a + k_purged_directly, "placement: {}",
      "placement: {clusterAffinity: {clusterNames: [a]}, replicaScheduling: {}}"};
  for (const std::string& fields : policies) {
    for (const Duration lasts : {1min, 11min}) {
      INFO(fields, " for ", lasts / 1min);
      RescueWorld world;
      world.deploy(fields);
      const std::string before = world.targets();
      world.make_a_unready(lasts);
      REQUIRE(world.targets() != before);
      CHECK(world.rescue().errors.empty());
      CHECK(world.result() == RescueResult::saved);
      world.loop.run_for(1h);
      CHECK(world.targets() == before);
      CHECK(world.tasks().empty());
      CHECK(world.works("a") == "Deployment");
      CHECK(world.has_event("Rescued"));
      CHECK(world.rescue().steps.empty());
    }
  }
}

TEST_CASE("rescue saves a dependency together with the workload that needs it") {
  RescueWorld world;
  world.create(kinds::k_config_map, "metadata: {name: settings}");
  world.deploy(k_only_a + ", propagateDeps: true", 2,
               "{volumes: [{name: v, configMap: {name: settings}}]}");
  world.make_a_unready(1min);
  REQUIRE(world.works("a") == "ConfigMap! Deployment");
  CHECK(world.rescue().errors.empty());
  CHECK(world.summary.entries.at("ConfigMap default/settings").result == RescueResult::saved);
  CHECK(world.works("a") == "ConfigMap Deployment");
}

TEST_CASE("rescue removes a started replacement only with --take-back, and only if unhealthy") {
  for (const std::string& fields :
       {k_a_then_b, std::string("placement: {replicaScheduling: {}}"),
        std::string("placement: {spreadConstraints: [{maxGroups: 1}]}")}) {
    INFO(fields);
    RescueWorld world;
    world.deploy(fields, 3);
    const std::string before = world.targets();
    world.make_a_unready(11min);
    world.set_health("b", "Healthy");
    world.set_health("c", "Healthy");
    CHECK(world.rescue({.take_back = true}).steps.empty());
    CHECK(world.verdict() == RescueVerdict::replaced);
    world.set_health("b", "Unhealthy");
    world.set_health("c", "Unhealthy");
    const std::string moved = world.targets();
    CHECK(world.rescue().errors.empty());
    CHECK(world.verdict() == RescueVerdict::replacing);
    CHECK(world.targets() == moved);
    CHECK(world.works("a") == "Deployment");
    CHECK(world.rescue({.take_back = true}).errors.empty());
    CHECK(world.targets() == before);
    CHECK(world.works("a") == "Deployment");
  }
}

TEST_CASE("rescue cancels a failover whose replacement has not started, or whose member is back") {
  RescueWorld world;
  SUBCASE("the replacement has not started") {
    world.deploy(k_a_then_b + k_purged_directly);
    world.make_a_unready(1min);
  }
  SUBCASE("the member is Ready again") {
    world.deploy(k_a_then_b);
    world.make_a_unready(1min);
    world.set_ready("a", true);
  }
  REQUIRE(world.targets() == "b:2");
  CHECK(world.rescue().errors.empty());
  CHECK(world.result() == RescueResult::saved);
  CHECK(world.targets() == "a:2");
  CHECK(world.works("a") == "Deployment");
}

TEST_CASE("rescue does not claim to have saved what a Ready member may have deleted") {
  RescueWorld world;
  world.deploy(k_only_a);
  world.make_a_unready(11min);
  world.set_ready("a", true);
  CHECK(world.rescue().errors.empty());
  CHECK(world.result() == RescueResult::uncertain);
  CHECK(world.works("a") == "Deployment");
}

TEST_CASE("rescue does not save a Work that is no longer wanted") {
  RescueWorld world;
  world.deploy(k_only_a);
  world.make_a_unready(11min);
  SUBCASE("the template is deleted") {
    world.remove({kinds::k_deployment, "default", "web"});
  }
  SUBCASE("the template is deleted and recreated") {
    world.remove({kinds::k_deployment, "default", "web"});
    world.add_deployment(2);
  }
  SUBCASE("the policy selects another cluster") {
    world.patch({kinds::k_policy, "default", "main"},
                "spec: {placement: {clusterAffinity: {clusterNames: [b]}}}");
  }
  const Outcome outcome = world.rescue({.take_back = true});
  CHECK(outcome.errors.empty());
  CHECK(outcome.steps.empty());
  CHECK(world.verdict() == RescueVerdict::unwanted);
  CHECK(world.works("a") == "Deployment!");
}

TEST_CASE("rescue refuses while a NoExecute taint would undo it, and says how to remove that") {
  RescueWorld world;
  world.deploy(k_only_a);
  world.control_plane().put(kinds::k_taint_policy, testing::object(R"(
metadata: {name: dead}
spec:
  targetClusters: {exclude: [z]}
  addOnConditions: [{conditionType: Ready, operator: NotIn, statusValues: ["True"]}]
  taints: [{key: cluster.karmada.io/not-ready, effect: NoExecute}])"));
  world.set_ready("a", false);
  const Outcome outcome = world.rescue();
  CHECK(outcome.steps.empty());
  REQUIRE(outcome.errors.size() == 1);
  CHECK(outcome.errors[0].kind == ErrorKind::refused);
  CHECK(kubeio::HintPrinter().text(outcome.errors[0].next) ==
        "kubectl patch clustertaintpolicy dead --type merge -p "
        "'{\"spec\":{\"targetClusters\":{\"exclude\":[\"z\",\"a\"]}}}' --kubeconfig "
        "KARMADA_KUBECONFIG\n"
        "musterctl taint clusters a cluster.karmada.io/not-ready:NoExecute- --kubeconfig "
        "KARMADA_KUBECONFIG\n"
        "musterctl rescue a --kubeconfig KARMADA_KUBECONFIG");
}

TEST_CASE("rescue warns of a taint that is tolerated only for a limited time") {
  RescueWorld world;
  world.deploy(R"(placement: {clusterAffinity: {clusterNames: [a]},
    clusterTolerations: [{key: late, operator: Exists, tolerationSeconds: 3600}]})");
  world.set_ready("a", false);
  world.set_taints("a", "[{key: late, effect: NoExecute, timeAdded: '2030-01-01T00:00:00Z'}]");
  const Outcome outcome = world.rescue();
  CHECK(world.result() == RescueResult::saved);
  REQUIRE(outcome.notes.size() == 1);
  CHECK(outcome.notes[0].reason.ends_with("at 2030-01-01T01:00:00Z"));
}

TEST_CASE("rescue names the finalizer that blocks it, and a second run finishes") {
  RescueWorld world;
  world.deploy(k_only_a);
  const ObjectRef work = work_ref("a", "Deployment", "default", "web");
  world.patch(work, "metadata: {finalizers: [karmada.io/execution-controller, example.com/x]}");
  world.make_a_unready(11min);
  const Outcome outcome = world.rescue();
  REQUIRE(outcome.errors.size() == 1);
  CHECK(outcome.errors[0].kind == ErrorKind::unfinished);
  CHECK(outcome.errors[0].cause.ends_with("the finalizer example.com/x"));
  CHECK(world.result() == RescueResult::unfinished);
  world.patch(work, "metadata: {finalizers: []}");
  CHECK(world.rescue().errors.empty());
  CHECK(world.works("a") == "Deployment");
}

TEST_CASE("rescue fails for an unknown cluster, another scheduler's binding or a failed read") {
  RescueWorld world;
  world.deploy(k_only_a);
  world.make_a_unready(11min);
  CHECK(world.rescue({}, "z").errors.at(0).cause ==
        "the control plane has no Cluster of this name");
  world.patch({kinds::k_policy, "default", "main"}, "spec: {schedulerName: other}");
  CHECK(world.rescue().errors.at(0).cause.starts_with("cannot tell whether it is wanted"));
  world.control_plane().set_outage(Error{.cause = "forbidden", .status = 403});
  world.loop.run_for(1s);
  CHECK(world.rescue().errors.at(0).cause == "forbidden");
}

TEST_CASE("under the core's rules, rescue reports a held eviction, and can cancel it") {
  RescueWorld world(testing::k_evicting);
  world.deploy(k_a_then_b);
  world.set_ready("a", false);
  CHECK(world.rescue({.take_back = true}).errors.empty());
  CHECK(world.verdict() == RescueVerdict::held);
  world.make_a_unready(1s);
  CHECK(world.rescue({.take_back = true}).errors.empty());
  CHECK(world.targets() == "a:2");
  CHECK(world.tasks().empty());
}
