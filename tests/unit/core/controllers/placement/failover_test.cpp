#include <doctest/doctest.h>
#include <fmt/core.h>

#include "core/api/kinds.hpp"
#include "tests/unit/core/controllers/placement/fixture.hpp"

using namespace core;
using testing::SchedulingWorld;

namespace {

const Settings k_failover{.failover = true, .no_execute_taint_eviction = true};
const std::string k_web_name = "web-deployment";
const ObjectRef k_binding_of_web{kinds::k_binding, "default", k_web_name};
const std::string k_one_cluster = "placement: {spreadConstraints: [{maxGroups: 1}]}";
const std::string k_even_placement = "placement: {replicaScheduling: {}}";
const std::string k_pinned = "placement: {clusterAffinity: {clusterNames: [a]}}";
const std::string k_ordered_placement = R"(placement: {clusterAffinities: [
  {affinityName: first, clusterNames: [a]}, {affinityName: second, clusterNames: [b]}]})";

void deploy(SchedulingWorld& world, const std::string& fields, int replicas = 2,
            const std::string& pod_spec = "{}") {
  world.add_policy(kinds::k_deployment, "{" + fields + "}");
  world.add_deployment(replicas, pod_spec);
}

void add_work(SchedulingWorld& world, const std::string& cluster, bool terminating) {
  world.control_plane().put(
      kinds::k_work,
      testing::object(
          fmt::format("metadata: {{name: web, namespace: karmada-es-{}, labels: {{{}: '{}'}}, {}}}",
                      cluster, k_binding_id_label, world.binding().id,
                      terminating ? "deletionTimestamp: '2030-01-01T00:00:00Z'" : "uid: w")));
}

}  // namespace

TEST_CASE("nothing is evicted if failover is off, or if no other cluster can take over") {
  const std::vector<std::tuple<Settings, std::string, const char*, const char*>> cases = {
      {{.no_execute_taint_eviction = true}, k_one_cluster, "a:2", ""},
      {k_failover, k_pinned, "a:2", "NoDestination"},
      {k_failover, "placement: {}", "a:2 b:2", "NoDestination"},
  };
  for (const auto& [settings, fields, targets, held] : cases) {
    SchedulingWorld world({"a", "b"}, settings);
    deploy(world, fields);
    world.set_ready("a", false);
    world.loop.run_for(1h);
    CHECK(world.targets() == targets);
    CHECK(world.tasks().empty());
    CHECK(world.condition("EvictionHeld") == held);
    world.set_ready("a", true);
    CHECK(world.condition("EvictionHeld").empty());
  }
}

TEST_CASE("an eviction ends only when the old cluster is Ready and the replacement is healthy") {
  for (const std::string& fields : {k_one_cluster, k_even_placement, k_ordered_placement}) {
    INFO(fields);
    SchedulingWorld world({"a", "b"}, k_failover);
    deploy(world, fields);
    const std::string before = world.targets();
    for (const TargetCluster& target : world.binding().clusters) {
      world.put_work(k_web_name, target.name, "Healthy");
    }
    world.set_ready("a", false);
    CHECK(world.targets() == "b:2");
    CHECK(world.condition("EvictionHeld") == "AwaitingReplacement");
    world.report_health(k_web_name, {{"b", "Unhealthy"}});
    world.loop.run_for(11min);
    CHECK(world.tasks() == "a!");
    CHECK(world.condition("EvictionHeld") == "Stuck");

    world.set_ready("a", true);
    CHECK(world.targets() == before);
    CHECK(world.tasks().empty());

    world.set_ready("a", false);
    world.report_health(k_web_name, {{"b", "Healthy"}});
    CHECK(world.tasks() == "a!");
    CHECK(world.condition("EvictionHeld") == "ClusterUnready");
    world.set_ready("a", true);
    CHECK(world.targets() == "b:2");
    CHECK(world.tasks().empty());
    CHECK(world.has_event("Evicted"));
  }
}

TEST_CASE("the not-ready taint is tolerated for five minutes unless the policy says otherwise") {
  const std::vector<std::pair<std::string, Duration>> cases = {
      {"[]", 300s}, {"[{operator: Exists, effect: NoExecute, tolerationSeconds: 60}]", 60s}};
  for (const auto& [tolerations, toleration] : cases) {
    Settings settings = k_failover;
    settings.failover_eviction_timeout = 1min;
    SchedulingWorld world({"a", "b"}, settings);
    deploy(world, "placement: {replicaScheduling: {}, clusterTolerations: " + tolerations + "}");
    world.set_ready("a", false);
    world.loop.run_for(toleration - 5s);
    CHECK(world.targets() == "a:1 b:1");
    world.loop.run_for(5s);
    CHECK(world.targets() == "b:2");
  }
}

TEST_CASE("eviction waits while most clusters are unready") {
  SchedulingWorld world({"a", "b", "c", "d"}, k_failover);
  deploy(world, k_one_cluster);
  for (const char* name : {"c", "b", "a"}) {
    world.set_ready(name, false);
  }
  CHECK(world.targets() == "a:2");
  CHECK(world.condition("EvictionHeld") == "TooManyUnready");
  world.set_ready("c", true);
  CHECK(world.targets() == "c:2");
}

TEST_CASE("a healthy cluster that a failover drops keeps its copy, and is scheduled again") {
  SchedulingWorld world({"a", "b", "c"}, k_failover);
  deploy(world,
         R"(placement: {spreadConstraints: [{minGroups: 2, maxGroups: 2}], clusterAffinities: [
    {affinityName: first, clusterNames: [a, b]}, {affinityName: second, clusterNames: [c, d]}]})");
  world.control_plane().put(kinds::k_cluster, testing::cluster_object("d"));
  world.set_ready("a", false);
  CHECK(world.targets() == "c:2 d:2");
  CHECK(world.tasks() == "a! b!");
  world.set_ready("a", true);
  world.loop.run_for(20s);  // The core first waits for Works, and none exist here.
  CHECK(world.targets() == "a:2 b:2");
  CHECK(world.tasks().empty());
}

TEST_CASE("under purgeMode Directly, the old Work is not deleted while its cluster is unready") {
  SchedulingWorld world({"a", "b"}, k_failover);
  deploy(world, k_one_cluster + ", failover: {cluster: {purgeMode: Directly}}");
  add_work(world, "a", false);
  world.set_ready("a", false);
  CHECK(world.tasks() == "a!");
  SUBCASE("the cluster is Ready again, but still tainted") {
    world.patch({kinds::k_cluster, "", "a"},
                "status: {conditions: [{type: Ready, status: 'True'}]}", "status");
    CHECK(world.tasks() == "a!");  // The not-ready taints are about to be removed.
    world.patch({kinds::k_cluster, "", "a"}, "spec: {taints: [{key: repair, effect: NoExecute}]}");
    CHECK(world.tasks() == "a");
    world.remove({kinds::k_work, "karmada-es-a", "web"});
    CHECK(world.targets() == "b:2");
  }
  SUBCASE("the cluster is Ready again, and its taints are removed") {
    world.set_ready("a", true);
    CHECK(world.targets() == "a:2");
  }
  CHECK(world.tasks().empty());
}

TEST_CASE("dependencies stay until the eviction ends, and a PVC stays until the user opts in") {
  SchedulingWorld world({"a", "b"}, k_failover);
  const ResourceType claim{"v1", "PersistentVolumeClaim", "persistentvolumeclaims", true};
  world.create(claim, "metadata: {name: data}");
  world.create(kinds::k_config_map, "metadata: {name: conf}");
  deploy(world, k_one_cluster + ", propagateDeps: true", 2,
         "{volumes: [{configMap: {name: conf}}, {persistentVolumeClaim: {claimName: data}}]}");
  world.set_ready("a", false);
  world.report_health(k_web_name, {{"b", "Healthy"}});
  CHECK(world.binding("conf-configmap").wants_work_in("a"));
  CHECK(world.binding("conf-configmap").wants_work_in("b"));
  world.set_ready("a", true);
  CHECK(world.tasks().empty());
  CHECK_FALSE(world.binding("conf-configmap").wants_work_in("a"));
  CHECK(world.tasks("data-persistentvolumeclaim") == "a!");
  world.patch({claim, "default", "data"},
              "metadata: {annotations: {musterctl.karmada.io/delete-volumes-on-failover: 'true'}}");
  CHECK_FALSE(world.binding("data-persistentvolumeclaim").wants_work_in("a"));
}

TEST_CASE("a PVC with its own policy keeps its old copy, and can fail back to that copy") {
  SchedulingWorld world({"a", "b"}, k_failover);
  const ResourceType claim{"v1", "PersistentVolumeClaim", "persistentvolumeclaims", true};
  const std::string name = "data-persistentvolumeclaim";
  world.add_policy(claim, "{" + k_one_cluster + ", failover: {cluster: {purgeMode: Directly}}}");
  world.create(claim, "metadata: {name: data}");
  world.set_ready("a", false);
  world.report_health(name, {{"b", "Healthy"}});
  world.set_ready("a", true);
  CHECK(world.targets(name) == "b");
  CHECK(world.tasks(name) == "a!");
  CHECK(world.condition("EvictionHeld", name) == "VolumeKept");
  world.set_ready("b", false);
  CHECK(world.targets(name) == "a");
  CHECK(world.tasks(name) == "b!");
}

TEST_CASE("application failover moves a workload that stays unhealthy, without a feature gate") {
  SchedulingWorld world({"a", "b"});
  deploy(world, k_one_cluster + R"(, propagateDeps: true,
    failover: {application: {decisionConditions: {tolerationSeconds: 60}}})");
  world.report_health(k_web_name, {{"a", "Unhealthy"}});
  world.loop.run_for(50s);
  world.report_health(k_web_name, {{"a", "Healthy"}});
  world.report_health(k_web_name, {{"a", "Unhealthy"}});
  world.loop.run_for(50s);
  CHECK(world.targets() == "a:2");
  world.loop.run_for(10s);
  CHECK(world.targets() == "b:2");
  CHECK(world.tasks() == "a!");
  world.report_health(k_web_name, {{"a", "Unhealthy"}, {"b", "Healthy"}});
  CHECK(world.tasks().empty());
}

TEST_CASE("an eviction that Karmada's controllers began in an outage is assessed again") {
  const auto task = [](const char* mode) {
    return fmt::format("[{{fromCluster: a, replicas: 2, reason: TaintUntolerated, purgeMode: {}}}]",
                       mode);
  };
  const std::string divided = "placement: {replicaScheduling: {}, clusterAffinity: {exclude: [b]}}";
  for (const std::string& fields : {k_pinned, divided}) {
    for (const std::string& tasks : {task("Gracefully"), task("Directly"), std::string("null")}) {
      INFO(fields, tasks);
      SchedulingWorld world({"a", "b"}, k_failover);
      deploy(world, fields);
      world.set_ready("a", false);
      add_work(world, "a", true);
      world.patch(k_binding_of_web, "spec: {clusters: null, gracefulEvictionTasks: " + tasks + "}");
      CHECK(world.targets() == "a:2");
      CHECK(world.tasks().empty());
    }
  }

  SchedulingWorld world({"a", "b"});
  deploy(world, k_one_cluster);
  world.set_ready("a", false);
  add_work(world, "a", true);
  SUBCASE("an eviction task that has a replacement gets suppressDeletion") {
    world.patch(k_binding_of_web,
                "spec: {clusters: [{name: b, replicas: 2}], gracefulEvictionTasks: " +
                    task("Gracefully") + "}");
    CHECK(world.tasks() == "a!");
  }
  SUBCASE("a completed failover is not reversed") {
    world.patch(k_binding_of_web, "spec: {clusters: [{name: b, replicas: 2}]}");
  }
  CHECK(world.targets() == "b:2");
}

TEST_CASE("with the guards off, an eviction needs no destination, and ends at the timeout") {
  Settings settings = k_failover;
  settings.guards = {
      .needs_destination = false, .make_before_break = false, .reassesses_on_recovery = false};
  SchedulingWorld world({"a", "b"}, settings);
  deploy(world, k_pinned);
  world.set_ready("a", false);
  CHECK(world.targets().empty());
  CHECK(world.tasks() == "a");
  world.loop.run_for(10min);
  CHECK(world.tasks().empty());
}
