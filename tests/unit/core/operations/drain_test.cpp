#include "core/operations/drain/drain.hpp"

#include <doctest/doctest.h>
#include <fmt/core.h>

#include "core/api/kinds.hpp"
#include "core/api/work_name.hpp"
#include "core/controllers/cluster/taint.hpp"
#include "tests/unit/core/controllers/placement/fixture.hpp"

namespace {

using namespace core;

/// Drains `a` while `scheduling_controllers` run. Each test writes the Works and their status.
struct DrainWorld : testing::SchedulingWorld {
  explicit DrainWorld(const std::vector<std::string>& clusters = {"a", "b"})
      : SchedulingWorld(clusters) {}

  Outcome drain(DrainRequest request = {}) {
    request.name = "a";
    request.wait = 1h;
    summary.clear();
    Outcome outcome = driver.run(drain_job(request, summary));
    settle();
    return outcome;
  }

  /// Stores the Work of the Deployment `web` for the cluster. Its status is Healthy, with
  /// `available` of the `replicas` available.
  void put_web_work(const std::string& cluster, int replicas, int available) {
    const ObjectRef ref = work_ref(cluster, "Deployment", "default", "web");
    control_plane().put(kinds::k_work,
                        testing::object(fmt::format(R"(
metadata: {{namespace: {}, name: {}}}
spec:
  workload:
    manifests:
    - {{apiVersion: apps/v1, kind: Deployment, spec: {{replicas: {}, template: {{spec: {{}}}}}}}}
status:
  conditions: [{{type: Applied, status: "True"}}]
  manifestStatuses: [{{health: Healthy, status: {{availableReplicas: {}}}}}])",
                                                    ref.ns, ref.name, replicas, available)));
  }

  /// The last drain's result for the object: "moved", the reason why the object has not moved, or
  /// "nothing" if the drain did not list the object.
  [[nodiscard]] std::string drain_result(
      const std::string& object = "Deployment default/web") const {
    for (const auto& [key, move] : summary) {
      if (move.object == object) {
        return move.state == DrainMove::State::moved ? "moved" : move.reason;
      }
    }
    return "nothing";
  }

  DrainSummary summary;
};

constexpr const char* k_drained_in_order = R"(placement: {clusterAffinities: [
    {affinityName: first, clusterNames: [a]}, {affinityName: second, clusterNames: [b]}]})";

TEST_CASE("a drain keeps a divided workload's old copy until all moved replicas are available") {
  DrainWorld world;
  world.add_policy(kinds::k_deployment, R"({placement: {replicaScheduling: {
      replicaSchedulingType: Divided, replicaDivisionPreference: Weighted}}})");
  world.add_deployment(4);
  for (const auto& [replicas, available] : {std::pair(2, 2), std::pair(4, 2)}) {
    world.report_health("web-deployment", {{"b", "Healthy"}});
    world.put_web_work("b", replicas, available);
    REQUIRE(world.drain().errors.size() == 1);
    CHECK(world.targets() == "b:4");
    CHECK(world.tasks() == "a!");
  }
  world.put_web_work("b", 4, 4);
  CHECK(world.drain().errors.empty());
  CHECK(world.tasks().empty());
  CHECK(world.drain_result() == "moved");
}

TEST_CASE("a duplicated workload is not evicted until one of its other copies is healthy") {
  DrainWorld world({"a", "b", "c"});
  world.add_policy(kinds::k_deployment, "{placement: {}}");
  world.add_deployment(1);
  world.put_web_work("b", 1, 0);
  CHECK(world.drain().errors.size() == 1);
  CHECK(world.targets() == "a:1 b:1 c:1");
  world.put_web_work("c", 1, 1);
  CHECK(world.drain().errors.empty());
  CHECK(world.targets() == "b:1 c:1");
  CHECK(world.tasks().empty());
}

TEST_CASE("a drain waits for the new copy, even if an existing copy elsewhere is healthy") {
  DrainWorld world({"a", "b", "c"});
  world.add_policy(kinds::k_deployment, R"({placement: {spreadConstraints: [
      {spreadByField: cluster, minGroups: 2, maxGroups: 2}]}})");
  world.add_deployment(1);
  REQUIRE(world.targets() == "a:1 b:1");
  world.put_web_work("b", 1, 1);
  CHECK(world.drain().errors.size() == 1);
  CHECK(world.drain_result() == "its copy on c has no Work yet");
  CHECK(world.tasks() == "a!");
}

TEST_CASE("a workload that a drain may not move stays, and so does the ConfigMap it mounts") {
  DrainWorld world;
  std::string why;
  bool is_other_ready = true;
  SUBCASE("the policy allows no other cluster") {
    world.add_policy(kinds::k_deployment, "{placement: {clusterAffinity: {clusterNames: [a]}}}");
    why = "nowhere to go";
  }
  SUBCASE("the other cluster is not Ready") {
    world.add_policy(kinds::k_deployment, fmt::format("{{{}}}", k_drained_in_order));
    is_other_ready = false;
    why = "nowhere to go";
  }
  SUBCASE("the policy tolerates the cordon") {
    world.add_policy(kinds::k_deployment,
                     "{placement: {clusterTolerations: [{operator: Exists}]}}");
    why = "tolerates the cordon";
  }
  SUBCASE("purgeMode Directly forbids two copies at once") {
    world.add_policy(kinds::k_deployment,
                     "{placement: {}, failover: {cluster: {purgeMode: Directly}}}");
    why = "purgeMode Directly";
  }
  world.add_deployment(1, "{volumes: [{name: c, configMap: {name: used}}]}");
  world.create(kinds::k_config_map, "metadata: {name: used}");
  world.create(kinds::k_policy, R"({metadata: {name: maps}, spec: {placement: {},
      resourceSelectors: [{apiVersion: v1, kind: ConfigMap}]}})");
  world.set_ready("b", is_other_ready);
  world.put_work("web-deployment", "a", "Healthy");
  world.put_work("used-configmap", "a", "Healthy");
  const std::string before = world.targets() + world.targets("used-configmap");
  CHECK(world.drain().errors.empty());
  CHECK(world.drain_result().find(why) != std::string::npos);
  CHECK(world.drain_result("ConfigMap default/used") == "it is needed by Deployment default/web");
  CHECK(world.targets() + world.targets("used-configmap") == before);
  CHECK(world.tasks() + world.tasks("used-configmap") == "");
}

TEST_CASE("with downtime allowed, purgeMode Directly is honoured") {
  DrainWorld world;
  world.add_policy(
      kinds::k_deployment,
      fmt::format("{{{}, failover: {{cluster: {{purgeMode: Directly}}}}}}", k_drained_in_order));
  world.add_deployment(1);
  world.put_web_work("a", 1, 1);
  static_cast<void>(world.drain({.allows_downtime = true}));
  CHECK(world.targets() == "b:1");
  REQUIRE(world.tasks() == "a");
  CHECK(world.binding().evictions.front().purge_mode == PurgeMode::directly);
}

TEST_CASE("a drain of an unready member keeps the eviction task of the old copy") {
  DrainWorld world;
  world.add_policy(kinds::k_deployment, fmt::format("{{{}}}", k_drained_in_order));
  world.add_deployment(1);
  world.set_ready("a", false);
  world.put_web_work("b", 1, 1);
  CHECK(world.drain().errors.empty());
  CHECK(world.drain_result() == "its old copy cannot be removed while a is not Ready");
  CHECK(world.targets() == "b:1");
  CHECK(world.tasks() == "a!");
}

TEST_CASE("a drain without permission to patch bindings does not cordon the cluster") {
  DrainWorld world;
  world.control_plane().allows = [](const kubeio::Access& access) {
    return access.ref.type == kinds::k_cluster;
  };
  const Outcome outcome = world.drain();
  REQUIRE(outcome.errors.size() == 1);
  CHECK(outcome.errors.front().cause.find("patch resourcebindings") != std::string::npos);
  CHECK(outcome.steps.empty());
}

TEST_CASE("taints are read as karmadactl reads them") {
  const auto changes = parse_taint_changes({"a.io/k=v:NoSchedule", "a.io/k:NoExecute-", "old-"});
  REQUIRE(changes);
  CHECK(changes->added.at(0).key == "a.io/k");
  CHECK(changes->added.at(0).value == "v");
  CHECK(changes->removed.at(0).effect == "NoExecute");
  CHECK(changes->removed.at(1).effect.empty());
  for (const std::vector<std::string>& words :
       std::vector<std::vector<std::string>>{{"k=v"},
                                             {"k=v-"},
                                             {"-"},
                                             {"k:"},
                                             {":NoSchedule"},
                                             {"k=a=b:NoSchedule"},
                                             {"k:NoSchedule:NoSchedule"},
                                             {"k:PreferNoSchedule"},
                                             {"k=a:NoSchedule", "k=b:NoSchedule"},
                                             {"k:NoSchedule", "k-"}}) {
    CAPTURE(words.front());
    const auto refused = parse_taint_changes(words);
    REQUIRE(!refused);
    CHECK(refused.error().kind == ErrorKind::usage);
  }
}

}  // namespace
