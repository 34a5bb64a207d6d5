#include <doctest/doctest.h>

#include "tests/faults/operations/fixture.hpp"

// Tests `unjoin` and `unregister` against a fleet in memory.
namespace faults {
namespace {

TEST_SUITE_BEGIN("detach");

const std::string k_unjoin_member1 = "unjoin member1" + k_both_kubeconfigs;
const std::string k_unregister_member1 =
    "unregister member1 --karmada-config @karmada --cluster-kubeconfig @member1";
const ObjectRef k_settings{kinds::k_config_map, "shop", "settings"};
const ObjectRef k_claim{kinds::k_pvc, "shop", "data"};

struct ShopFleet : RecordedFleet {
  /// Attaches member1 with that command, and propagates a ConfigMap to it.
  void attach(const std::string& line) {
    run_or_throw(line);
    create(control_plane, R"(
{kind: Namespace, metadata: {name: shop}}
---
{kind: ConfigMap, metadata: {namespace: shop, name: settings}, data: {colour: blue}}
---
kind: PropagationPolicy
metadata: {namespace: shop, name: shop}
spec:
  placement: {clusterAffinity: {clusterNames: [member1]}}
  resourceSelectors:
  - {apiVersion: v1, kind: ConfigMap, name: settings}
  - {apiVersion: v1, kind: PersistentVolumeClaim})");
    settle();
    REQUIRE(member1.store.get(k_settings).has_value());
  }

  void propagate_claim() {
    create(control_plane, "{kind: PersistentVolumeClaim, metadata: {namespace: shop, name: data}}");
    settle();
    REQUIRE(member1.store.get(k_claim).has_value());
  }

  /// Stops the core and marks member1 as unreachable. Returns an injector that keeps a command from
  /// reaching member1 too.
  FaultInjector make_member_unreachable() {
    stop_core();
    const Json ready = {{"type", "Ready"}, {"status", "False"}, {"reason", "ClusterNotReachable"}};
    control_plane.set_status(k_member1_cluster, {{"conditions", Json::array({ready})}});
    return failing("member1: ", Fault::outage);
  }
};

TEST_CASE_FIXTURE(ShopFleet, "unjoin leaves both clusters as they were before the join") {
  const FleetSnapshot before = snapshot();
  expect(0, k_join_member1);
  expect(0, k_unjoin_member1);
  CHECK(differences(before, snapshot(), {}) == "");
}

TEST_CASE_FIXTURE(ShopFleet, "a finished Job refuses a detach if scheduling cannot be suspended") {
  attach(k_join_member1);
  create(control_plane, R"(
apiVersion: batch/v1
kind: Job
metadata: {namespace: shop, name: migrate}
spec: {template: {spec: {containers: [{name: migrate, image: example.invalid/migrate}]}}}
---
kind: PropagationPolicy
metadata: {namespace: shop, name: migrate}
spec:
  placement: {}
  resourceSelectors: [{apiVersion: batch/v1, kind: Job}])");
  settle();
  const Json complete = {{"type", "Complete"}, {"status", "True"}};
  member1.set_status({kinds::k_job, "shop", "migrate"},
                     {{"succeeded", 1}, {"conditions", Json::array({complete})}});
  const ObjectRef ref{kinds::k_crd, "", "resourcebindings.work.karmada.io"};
  Json crd = control_plane.store.get(ref).value().json();
  Json version = {{"name", "v1alpha2"}, {"served", true}, {"storage", true}};
  version["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"]["suspension"] =
      Json::object();
  crd["spec"]["versions"] = Json::array({version});
  control_plane.store.put(ref.type, Object(crd));

  SUBCASE("no other cluster can run the Job") {
    expect(0, k_unjoin_member1);
    const ObjectRef binding{kinds::k_binding, "shop", "migrate-job"};
    CHECK_FALSE(kubeio::has(control_plane.store.get(binding).value().json(), "spec.suspension"));
  }
  SUBCASE("another cluster can run the Job") {
    run_or_throw("join member2 --kubeconfig @karmada --cluster-kubeconfig @member2");
    CHECK(mentions(errors_of(expect(3, k_unjoin_member1)), "Job shop/migrate again"));
    CHECK(writes() == "");
    expect(0, k_unjoin_member1 + " --force");
  }
}

TEST_CASE_FIXTURE(ShopFleet, "a detach removes Karmada's eviction task for the member only") {
  attach(k_join_member1);
  stop_core();
  const auto task = [](const char* cluster) -> Json {
    return {{"fromCluster", cluster}, {"reason", "TaintUntolerated"}, {"producer", "TaintManager"}};
  };
  Json tasks = Json::array({task("member1"), task("member2")});
  Json expected = Json::array({task("member2")});
  SUBCASE("the task has no state") {}
  SUBCASE("the replacement needs the task's state") {
    Json with_state = task("member1");
    with_state["preservedLabelState"]["checkpoint"] = "7";
    tasks = expected = Json::array({with_state, task("member2")});
  }
  const ObjectRef binding{kinds::k_binding, "shop", "settings-configmap"};
  control_plane.patch(binding,
                      {{"spec", {{"clusters", Json::array()}, {"gracefulEvictionTasks", tasks}}}});
  expect(0, k_unjoin_member1);
  const Object after = control_plane.store.get(binding).value();
  CHECK(kubeio::at(after.json(), "spec.gracefulEvictionTasks") == expected);
}

TEST_CASE_FIXTURE(ShopFleet, "unjoin deletes the Cluster, then workloads, then credentials") {
  attach(k_join_member1);
  expect(0, k_unjoin_member1);
  const auto workload = first_write("member1: delete " + describe(k_settings));
  CHECK(first_write("karmada: delete Cluster member1") < first_write("karmada: delete Work "));
  CHECK(workload < first_write("member1: delete " + describe(k_member_account)));
  CHECK(workload < first_write("karmada: delete " + describe(k_stored_secret)));
  CHECK(control_plane.store.get(k_settings).has_value());
}

TEST_CASE_FIXTURE(ShopFleet, "unregister deletes the Works, then the Cluster, then the agent") {
  attach(register_command());
  expect(0, k_unregister_member1);
  const auto deletion = first_write("karmada: delete Cluster member1");
  CHECK(first_write("karmada: delete Work ") < deletion);
  CHECK(first_write("member1: delete " + describe(k_settings)) < deletion);
  CHECK(deletion < first_write("member1: delete " + describe(k_agent_deployment)));
  CHECK_FALSE(member1.store.get(k_agent_secret).has_value());
  CHECK_FALSE(control_plane.store.get(k_member1_cluster).has_value());
}

TEST_CASE_FIXTURE(ShopFleet, "a second unjoin writes nothing, and needs --ignore-not-found") {
  attach(k_join_member1);
  expect(0, k_unjoin_member1);
  expect(1, k_unjoin_member1);
  CHECK(writes() == "");
  expect(0, k_unjoin_member1 + " --ignore-not-found");
  CHECK(writes() == "");
}

TEST_CASE_FIXTURE(ShopFleet, "a dry run of unjoin lists its writes and makes none") {
  attach(k_join_member1);
  CHECK_FALSE(expect(0, k_unjoin_member1 + " --dry-run").report.outcome.steps.empty());
  CHECK(writes() == "");
}

TEST_CASE_FIXTURE(ShopFleet, "a detach refuses the other sync mode, and another cluster") {
  attach(k_join_member1);
  expect(3, k_unregister_member1);
  CHECK(writes() == "");
  expect(3, "unjoin member1 --force --kubeconfig @karmada --cluster-kubeconfig @member2");
  CHECK(writes() == "");
}

TEST_CASE_FIXTURE(ShopFleet, "a detach deletes a volume only with --delete-volumes") {
  attach(k_join_member1);
  propagate_claim();
  CHECK(mentions(errors_of(expect(3, k_unjoin_member1 + " --yes --force")), "shop/data"));
  CHECK(writes() == "");
  expect(0, k_unjoin_member1 + " --delete-volumes");
  CHECK_FALSE(member1.store.get(k_claim).has_value());
}

TEST_CASE_FIXTURE(ShopFleet, "--keep-workloads keeps the UIDs, and removes Karmada's label") {
  std::string line;
  SUBCASE("push") {
    attach(k_join_member1);
    line = k_unjoin_member1;
  }
  SUBCASE("pull") {
    attach(register_command());
    line = k_unregister_member1;
  }
  propagate_claim();
  const Object settings = member1.store.get(k_settings).value();
  const std::string claim = uid_on(member1, k_claim);
  REQUIRE(settings.label("karmada.io/managed") == "true");
  expect(0, line + " --keep-workloads");
  CHECK(uid_on(member1, k_settings) == settings.uid());
  CHECK(uid_on(member1, k_claim) == claim);
  CHECK(member1.store.get(k_settings).value().label("karmada.io/managed") == "");
  CHECK_FALSE(control_plane.store.get(k_member1_cluster).has_value());
}

TEST_CASE_FIXTURE(ShopFleet, "unjoin keeps a propagated Namespace that holds a local object") {
  attach(k_join_member1);
  create(member1, "{kind: Secret, metadata: {namespace: shop, name: local}}");
  expect(0, k_unjoin_member1);
  CHECK(member1.store.get({kinds::k_secret, "shop", "local"}).has_value());
  CHECK_FALSE(member1.store.get(k_settings).has_value());
}

TEST_CASE_FIXTURE(ShopFleet, "an object that is deleted after it was listed keeps no Namespace") {
  attach(k_join_member1);
  stop_core();
  // The read of the ConfigMap succeeds only after the list of the namespace's contents. In between,
  // the ConfigMap is deleted, as it is when Karmada carries on with an interrupted detach.
  bool is_listed = false;
  expect(0, k_unjoin_member1, [&](const Request& request) {
    is_listed = is_listed || request.text.starts_with("member1: list ConfigMap shop/");
    if (!request.text.starts_with("member1: get ConfigMap shop/settings")) {
      return Fault::none;
    }
    if (is_listed && member1.store.get(k_settings)) {
      member1.remove(k_settings);
    }
    return is_listed ? Fault::none : Fault::drop_before;
  });
  CHECK(is_listed);
  CHECK_FALSE(member1.store.get({kinds::k_namespace, "", "shop"}).has_value());
}

TEST_CASE_FIXTURE(ShopFleet, "a member that is down is detached only with --force") {
  attach(k_join_member1);
  const FaultInjector down = make_member_unreachable();
  CHECK(mentions(errors_of(expect(3, k_unjoin_member1, down)), "member1"));
  CHECK(writes() == "");
  expect(0, k_unjoin_member1 + " --force", down);
  CHECK_FALSE(control_plane.store.get(k_member1_cluster).has_value());
  CHECK_FALSE(control_plane.store.get(k_stored_secret).has_value());
  CHECK(control_plane.store.list({kinds::k_work}).empty());
}

TEST_CASE_FIXTURE(ShopFleet, "unregister deletes the workloads itself if the agent is dead") {
  attach(register_command());
  member1.patch(k_agent_deployment, {{"spec", {{"replicas", 0}}}});
  run_for(2min);
  REQUIRE_FALSE(cluster().is_ready());
  expect(0, k_unregister_member1);
  CHECK_FALSE(member1.store.get(k_settings).has_value());
  CHECK_FALSE(control_plane.store.get(k_member1_cluster).has_value());
}

TEST_SUITE_END();

}  // namespace
}  // namespace faults
