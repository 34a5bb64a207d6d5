#include "core/api/cluster.hpp"

#include <doctest/doctest.h>
#include <fmt/core.h>

#include "core/api/kinds.hpp"
#include "core/api/names.hpp"
#include "core/controllers/manager/controllers.hpp"
#include "kubeio/base/text.hpp"
#include "tests/unit/core/world.hpp"

namespace {

using namespace core;
using testing::object;

const Error k_refused{.cause = "connection refused", .reason = kubeio::k_unreachable};
const ObjectRef k_m1{kinds::k_cluster, "", "m1"};
const ObjectRef k_m1_namespace{kinds::k_namespace, "", "karmada-es-m1"};

/// Runs `cluster_controllers` on a control plane that has one member, `m1`.
struct ClusterWorld : testing::World {
  void start(const std::string& mode = "Push") {
    member();
    store_token("first");
    control_plane().put(kinds::k_cluster, object(fmt::format(R"(
metadata: {{name: m1, labels: {{tier: edge}}}}
spec:
  id: m1-id
  syncMode: {}
  apiEndpoint: https://m1
  secretRef: {{namespace: karmada-cluster, name: m1}})",
                                                             mode)));
    for (auto& controller : cluster_controllers(settings)) {
      driver.start(std::move(controller));
    }
    loop.run_for(1ms);
  }

  MemoryServer& member() { return server("m1"); }
  void store_token(const std::string& token) {
    control_plane().put(kinds::k_secret,
                        object(fmt::format("{{metadata: {{namespace: karmada-cluster, name: m1}}, "
                                           "data: {{token: {}}}}}",
                                           kubeio::encode_base64(token))));
  }
  void patch(const ObjectRef& ref, const std::string& yaml, const std::string& subresource = "") {
    REQUIRE(control_plane().write({Verb::patch, ref, subresource, object(yaml)}));
    loop.run_for(1ms);
  }
  void remove(const ObjectRef& ref) {
    REQUIRE(control_plane().write(
        {.verb = Verb::remove, .ref = ref, .if_uid = control_plane().get(ref)->uid()}));
    loop.run_for(1ms);
  }
  void renew_lease() {
    control_plane().put(kinds::k_lease,
                        object(fmt::format("{{metadata: {{namespace: karmada-cluster, name: "
                                           "m1}}, spec: {{renewTime: '{}'}}}}",
                                           kubeio::format_micro_time(loop.now()))));
  }
  void report_ready() {
    patch(k_m1, "status: {conditions: [{type: Ready, status: 'True', reason: Up}]}", "status");
  }
  ObjectRef add_work() {
    return control_plane()
        .put(kinds::k_work, object("metadata: {namespace: karmada-es-m1, name: web, finalizers: "
                                   "[karmada.io/execution-controller]}"))
        .ref(kinds::k_work);
  }

  Object cluster() { return control_plane().get(k_m1).value(); }
  std::string condition(const char* type = "Ready") {
    const auto found = find_condition(cluster(), type);
    return found ? found->status + " " + found->reason : "";
  }
  std::string taints() {
    std::vector<std::string> all;
    for (const Taint& taint : read_cluster(cluster()).taints) {
      all.push_back(taint.key.substr(taint.key.find('/') + 1) + ":" + taint.effect);
    }
    return kubeio::join(all, " ");
  }
  bool lists(const std::string& kind) {
    return kubeio::to_text(kubeio::at(cluster().json(), "status.apiEnablements"))
               .find('"' + kind + '"') != std::string::npos;
  }
  void omit_from_discovery(const std::string& kind) {
    std::erase_if(member().discovery.resources,
                  [&](const auto& resource) { return resource.type.kind == kind; });
  }
  bool has_event(const std::string& reason) {
    const auto events = control_plane().list({kinds::k_event});
    return std::any_of(events.begin(), events.end(),
                       [&](const Object& event) { return event.text("reason") == reason; });
  }

  Settings settings;
};

TEST_CASE_FIXTURE(ClusterWorld, "a new member is Ready at once, and then nothing is written") {
  start();
  CHECK(condition() == "True ClusterReady");
  CHECK(condition("CompleteAPIEnablements") == "True Complete");
  CHECK(cluster().text("status.kubernetesVersion") == "v1.34.0");
  CHECK(lists("Deployment"));
  CHECK(taints() == "");
  CHECK(cluster().has_finalizer(k_cluster_finalizer));
  CHECK(control_plane().get(k_m1_namespace).value().label(k_system_label) == "true");
  steps.clear();
  loop.run_for(10min);
  CHECK(steps.empty());
}

TEST_CASE_FIXTURE(ClusterWorld,
                  "Ready changes only after the failure or success threshold has passed") {
  start();
  member().set_outage(k_refused);
  loop.run_for(20s);
  member().set_outage(std::nullopt);
  loop.run_for(20s);
  member().set_outage(k_refused);
  loop.run_for(29s);
  CHECK(condition() == "True ClusterReady");
  loop.run_for(2s);
  CHECK(condition() == "False ClusterNotReachable");
  CHECK(taints() == "not-ready:NoSchedule");
  CHECK(lists("Deployment"));
  member().set_outage(std::nullopt);
  loop.run_for(29s);
  CHECK(condition() == "False ClusterNotReachable");
  loop.run_for(12s);
  CHECK(condition() == "True ClusterReady");
  CHECK(taints() == "");
}

TEST_CASE_FIXTURE(ClusterWorld,
                  "refused credentials are reported, and new ones restore Ready at once") {
  start();
  for (const int status : {401, 403}) {
    member().set_outage(Error{.cause = "no", .status = status});
    loop.run_for(45s);
    CHECK(condition() == "False CredentialsRefused");
    CHECK(read_cluster(cluster()).ready->message.find(std::to_string(status)) != std::string::npos);
    member().set_outage(std::nullopt);
    store_token(std::to_string(status));
    loop.run_for(1s);
    CHECK(condition() == "True ClusterReady");
  }
}

TEST_CASE_FIXTURE(ClusterWorld,
                  "a missing Secret makes Ready false only after the failure threshold") {
  start();
  remove({kinds::k_secret, k_cluster_namespace, "m1"});
  loop.run_for(29s);
  CHECK(condition() == "True ClusterReady");
  loop.run_for(2s);
  CHECK(condition() == "False StatusCollectionFailed");
}

TEST_CASE_FIXTURE(ClusterWorld,
                  "an endpoint with another cluster ID is not Ready, and its version is ignored") {
  start();
  server("m2").paths["/version"] = R"({"gitVersion": "v1.1.1"})";
  patch(k_m1, "spec: {apiEndpoint: 'https://m2'}");
  CHECK(condition() == "False WrongCluster");
  CHECK(cluster().text("status.kubernetesVersion") == "v1.34.0");
}

TEST_CASE_FIXTURE(ClusterWorld, "an API that discovery omits stays in apiEnablements") {
  const auto whole = member().discovery;
  std::string reason = "Partial";
  start();
  omit_from_discovery("Deployment");
  SUBCASE("while discovery of its group fails") {
    member().discovery.failed = {"apps/v1"};
  }
  SUBCASE("while its APIService exists") {
    member().paths["/apis/apiregistration.k8s.io/v1/apiservices/v1.apps"] = "{}";
  }
  SUBCASE("while discovery is empty") {
    member().discovery = {};
    reason = "Empty";
  }
  loop.run_for(10min);
  CHECK(lists("Deployment"));
  CHECK(condition("CompleteAPIEnablements") == "False " + reason);
  CHECK(condition() == "True ClusterReady");
  member().discovery = whole;
  loop.run_for(11s);
  CHECK(condition("CompleteAPIEnablements") == "True Complete");
}

TEST_CASE_FIXTURE(ClusterWorld,
                  "no API is dropped from apiEnablements while the member is unhealthy") {
  start();
  omit_from_discovery("Deployment");
  member().paths.erase("/readyz");
  loop.run_for(10min);
  CHECK(lists("Deployment"));
  CHECK(condition("CompleteAPIEnablements") == "False Partial");
}

TEST_CASE_FIXTURE(ClusterWorld,
                  "an API that the member no longer serves is dropped after the threshold") {
  start();
  omit_from_discovery("Deployment");
  omit_from_discovery("Secret");
  member().paths["/api/v1/secrets?limit=1"] = "{}";
  loop.run_for(30s);
  CHECK(lists("Deployment"));
  loop.run_for(15s);
  CHECK(!lists("Deployment"));
  CHECK(lists("Secret"));
  member().paths.erase("/api/v1/secrets?limit=1");
  loop.run_for(45s);
  CHECK(!lists("Secret"));
  CHECK(condition("CompleteAPIEnablements") == "True Complete");
}

TEST_CASE_FIXTURE(ClusterWorld,
                  "nodeSummary and resourceSummary add up the member's Nodes and Pods") {
  start();
  patch(k_m1, R"(spec: {resourceModels: [{grade: 0, ranges: [{name: cpu, min: '0'}]},
                                         {grade: 1, ranges: [{name: cpu, min: '3'}]}]})");
  for (const auto& [name, ready] : {std::pair("a", "True"), std::pair("b", "False")}) {
    member().put(kinds::k_node, object(fmt::format(R"(
metadata: {{name: {}}}
status:
  allocatable: {{cpu: '4', memory: 1Gi, pods: '110'}}
  conditions: [{{type: Ready, status: '{}'}}])",
                                                   name, ready)));
  }
  for (const char* pod : {
           R"({metadata: {namespace: default, name: bound}, spec: {nodeName: a,
               overhead: {cpu: 100m}, initContainers: [{resources: {requests: {cpu: '2'}}}],
               containers: [{resources: {requests: {cpu: 500m, memory: 256Mi}}},
                            {resources: {requests: {memory: 256Mi}}}]}})",
           R"({metadata: {namespace: default, name: waiting},
               spec: {containers: [{resources: {requests: {cpu: 250m}}}]}})",
           R"({metadata: {namespace: default, name: done}, status: {phase: Succeeded},
               spec: {nodeName: b, containers: [{resources: {requests: {cpu: '4'}}}]}})"}) {
    member().put(kinds::k_pod, object(pod));
  }
  loop.run_for(11s);
  const auto text = [](const Object& of, const char* path) {
    return kubeio::to_text(kubeio::at(of.json(), path));
  };
  CHECK(text(cluster(), "status.nodeSummary") == R"({"readyNum":1,"totalNum":2})");
  CHECK(text(cluster(), "status.resourceSummary") == text(object(R"(
allocatable: {cpu: '8', memory: 2Gi, pods: '220'}
allocated: {cpu: 2100m, memory: 512Mi, pods: '1'}
allocating: {cpu: 250m, pods: '1'}
allocatableModelings: [{grade: 0, count: 1}, {grade: 1, count: 1}])"),
                                                          ""));
}

TEST_CASE_FIXTURE(ClusterWorld,
                  "Ready is Unknown if the agent never reports, or stops renewing its Lease") {
  start("Pull");
  loop.run_for(59s);
  CHECK(condition() == "");
  CHECK(taints() == "not-ready:NoSchedule");
  loop.run_for(2s);
  CHECK(condition() == "Unknown ClusterStatusNeverUpdated");
  CHECK(taints() == "unreachable:NoSchedule");
  report_ready();
  for (int renewal = 0; renewal < 5; ++renewal) {
    renew_lease();
    loop.run_for(39s);
  }
  CHECK(condition() == "True Up");
  loop.run_for(2s);
  CHECK(condition() == "Unknown ClusterStatusUnknown");
}

TEST_CASE_FIXTURE(ClusterWorld,
                  "the grace period of an agent's Lease restarts after the core is interrupted") {
  bool open = true;
  driver.set_leader_check([&] { return open; });
  start("Pull");
  report_ready();
  renew_lease();
  SUBCASE("the control plane was unreachable") {
    control_plane().set_outage(k_refused);
  }
  SUBCASE("the process was not the leader") {
    open = false;
  }
  loop.run_for(30s);
  control_plane().set_outage(std::nullopt);
  open = true;
  loop.run_for(39s);
  CHECK(condition() == "True Up");
  loop.run_for(2s);
  CHECK(condition() == "Unknown ClusterStatusUnknown");
}

TEST_CASE_FIXTURE(ClusterWorld,
                  "the eviction timeout adds a NoExecute taint only if failover is on") {
  settings.failover_eviction_timeout = 5min;
  SUBCASE("failover is on") {
    settings.failover = true;
  }
  SUBCASE("failover is off") {}
  start();
  member().set_outage(k_refused);
  loop.run_for(5min + 25s);
  CHECK(taints() == "not-ready:NoSchedule");
  loop.run_for(10s);
  CHECK(taints() ==
        std::string("not-ready:NoSchedule") + (settings.failover ? " not-ready:NoExecute" : ""));
  member().set_outage(std::nullopt);
  loop.run_for(1min);
  CHECK(taints() == "");
}

TEST_CASE_FIXTURE(ClusterWorld,
                  "ClusterTaintPolicies add and remove taints on the clusters they target") {
  settings.failover = true;
  for (const char* tier : {"edge", "core"}) {
    control_plane().put(kinds::k_taint_policy, object(fmt::format(R"(
metadata: {{name: {0}}}
spec:
  targetClusters: {{labelSelector: {{matchLabels: {{tier: {0}}}}}}}
  taints: [{{key: {0}, effect: NoExecute}}]
  addOnConditions: [{{conditionType: Ready, operator: NotIn, statusValues: ['True']}}]
  removeOnConditions: [{{conditionType: Ready, operator: In, statusValues: ['True']}}])",
                                                                  tier)));
  }
  start();
  patch(k_m1, "spec: {taints: [{key: mine, effect: NoExecute}]}");
  member().set_outage(k_refused);
  loop.run_for(1min);
  CHECK(taints() == "mine:NoExecute not-ready:NoSchedule edge:NoExecute");
  member().set_outage(std::nullopt);
  loop.run_for(1min);
  CHECK(taints() == "mine:NoExecute");
}

TEST_CASE_FIXTURE(ClusterWorld,
                  "a deleted Cluster stays until its Works are gone and no binding names it") {
  start();
  const ObjectRef work = add_work();
  const ObjectRef binding =
      control_plane()
          .put(kinds::k_binding,
               object("{metadata: {namespace: default, name: b}, spec: {clusters: [{name: m1}]}}"))
          .ref(kinds::k_binding);
  remove(k_m1);
  CHECK(control_plane().get(work).value().is_terminating());
  CHECK(has_event("WorkDeleted"));
  REQUIRE(driver.waits().size() == 2);
  CHECK(driver.waits()[0].object == "Work karmada-es-m1/web");
  CHECK(driver.waits()[1].object == "ResourceBinding default/b");
  patch(work, "metadata: {finalizers: null}");
  CHECK(!control_plane().get(k_m1_namespace));
  CHECK(control_plane().get(k_m1));
  patch(binding, "spec: {clusters: null}");
  CHECK(!control_plane().get(k_m1));
}

TEST_CASE_FIXTURE(ClusterWorld,
                  "a deleted pull Cluster keeps its execution namespace while it is Ready") {
  start("Pull");
  report_ready();
  const ObjectRef work = add_work();
  remove(k_m1);
  loop.run_for(30s);
  CHECK(control_plane().get(work).value().is_terminating());
  CHECK(!control_plane().get(k_m1_namespace).value().is_terminating());
  CHECK(!has_event("ObjectsMayRemain"));
  loop.run_for(15s);
  CHECK(has_event("ObjectsMayRemain"));
  CHECK(!control_plane().get(k_m1));
  CHECK(!control_plane().get(k_m1_namespace));
}

TEST_CASE_FIXTURE(ClusterWorld,
                  "a terminating execution namespace is recreated as soon as it is gone") {
  const Object old = control_plane().put(
      kinds::k_namespace, object("metadata: {name: karmada-es-m1, finalizers: [x/y]}"));
  remove(k_m1_namespace);
  start();
  CHECK(control_plane().get(k_m1_namespace).value().uid() == old.uid());
  patch(k_m1_namespace, "metadata: {finalizers: null}");
  CHECK(control_plane().get(k_m1_namespace).value().uid() != old.uid());
}

}  // namespace
