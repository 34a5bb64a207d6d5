#include <doctest/doctest.h>

#include "core/api/names.hpp"
#include "tests/faults/operations/fixture.hpp"

// Tests `join` and `register` against a fleet in memory.
namespace faults {
namespace {

TEST_SUITE_BEGIN("attach");

const ObjectRef k_kube_system{kinds::k_namespace, "", "kube-system"};

TEST_CASE_FIXTURE(RecordedFleet, "join creates a Ready push Cluster and stores both tokens") {
  expect(0, k_join_member1);
  CHECK(cluster().mode == core::SyncMode::push);
  CHECK(cluster().is_ready());
  CHECK(cluster().object.text("spec.id") == uid_on(member1, k_kube_system));
  CHECK(cluster().object.text("spec.apiEndpoint") == member1.url);
  CHECK(user_of(stored_token()) == "system:serviceaccount:karmada-cluster:karmada-member1");
  CHECK(is_admin(stored_token()));
  const std::string impersonator = stored_token(k_stored_impersonator);
  CHECK(user_of(impersonator) == "system:serviceaccount:karmada-cluster:karmada-impersonator");
  CHECK_FALSE(is_admin(impersonator));
  CHECK(
      member1.store.get(k_member_account).value().annotation("musterctl.karmada.io/attachments") ==
      uid_on(control_plane, k_kube_system) + "/member1");
}

TEST_CASE_FIXTURE(RecordedFleet, "register deploys an agent that creates a Ready pull Cluster") {
  expect(0, register_command());
  CHECK(cluster().mode == core::SyncMode::pull);
  CHECK(cluster().is_ready());
  CHECK(cluster().object.text("spec.id") == uid_on(member1, k_kube_system));
  CHECK(first_write("member1: create " + describe(k_agent_secret)) <
        first_write("member1: create " + describe(k_agent_deployment)));
}

TEST_CASE_FIXTURE(RecordedFleet, "--adopt waits for a dependency that has no binding yet") {
  stop_core();
  for (ApiServer* server : {&control_plane, &member1}) {
    create(*server, "{kind: Namespace, metadata: {name: shop}}");
    create(*server, "{kind: ConfigMap, metadata: {namespace: shop, name: web}}");
    create(*server, R"(
kind: Deployment
metadata: {namespace: shop, name: web}
spec:
  replicas: 1
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
      - name: web
        image: example.invalid/web
        envFrom: [{configMapRef: {name: web}}, {secretRef: {name: local}}])");
  }
  create(member1, "{kind: Secret, metadata: {namespace: shop, name: local}}");
  create(control_plane, R"(
kind: PropagationPolicy
metadata: {namespace: shop, name: web}
spec:
  propagateDeps: true
  placement: {}
  resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}])");
  const auto failures_left = std::make_shared<int>(5);
  start_core("", [=](const Request& request) {
    const bool is_delayed =
        request.text.starts_with("karmada: create ResourceBinding shop/web-configmap") &&
        *failures_left > 0;
    *failures_left -= is_delayed ? 1 : 0;
    return is_delayed ? Fault::drop_before : Fault::none;
  });
  const ObjectRef config{kinds::k_config_map, "shop", "web"};
  const std::string uid = uid_on(member1, config);

  REQUIRE(*failures_left == 5);
  expect(0, k_join_member1 + " --adopt");
  CHECK(*failures_left == 0);
  CHECK(uid_on(member1, config) == uid);
  CHECK(member1.store.get(config).value().label("karmada.io/managed") == "true");
  const ObjectRef local{kinds::k_secret, "shop", "local"};
  CHECK(member1.store.get(local).value().label("karmada.io/managed") == "");
}

TEST_CASE_FIXTURE(RecordedFleet, "a second join writes nothing") {
  expect(0, k_join_member1);
  expect(0, k_join_member1);
  CHECK(writes() == "");
}

TEST_CASE_FIXTURE(RecordedFleet, "a second register leaves the agent and its certificate alone") {
  const std::string line = register_command();
  expect(0, line);
  expect(0, line);
  INFO(writes());
  CHECK_FALSE(mentions(writes(), "member1: "));
}

TEST_CASE_FIXTURE(RecordedFleet, "join refuses a name or a cluster ID that is taken") {
  expect(0, k_join_member1);
  for (const char* taken : {"member1 --cluster-kubeconfig @member2",  // The name is taken.
                            "other --cluster-kubeconfig @member1"}) {
    const Program& refused = expect(3, std::string("join --kubeconfig @karmada ") + taken);
    CHECK(mentions(errors_of(refused), "member1"));
    CHECK(writes() == "");
  }
}

TEST_CASE_FIXTURE(RecordedFleet, "join refuses a pull member, and the control plane itself") {
  expect(0, register_command());
  expect(3, k_join_member1);
  CHECK(writes() == "");
  expect(3, "join other --kubeconfig @karmada --cluster-kubeconfig @karmada");
  CHECK(writes() == "");
}

TEST_CASE_FIXTURE(RecordedFleet, "register refuses a name that is taken") {
  expect(0, k_join_member1);
  const std::string line = register_command("member2");
  settle();
  const FleetSnapshot before = snapshot();
  expect(3, line);
  CHECK(differences(before, snapshot(), {}) == "");
  CHECK_FALSE(mentions(writes(), "member2: "));
}

TEST_CASE_FIXTURE(RecordedFleet, "a failed join removes what it created, and nothing else") {
  create(member1, "{kind: Namespace, metadata: {name: karmada-cluster}}");
  settle();
  const FleetSnapshot before = snapshot();
  expect(1, k_join_member1, failing("karmada: create Cluster member1", Fault::status_403));
  CHECK(first_write("member1: create " + describe(k_member_account)) <
        first_write("member1: delete " + describe(k_member_account)));
  CHECK(differences(before, snapshot(), {}) == "");
}

TEST_CASE_FIXTURE(RecordedFleet, "a failed join keeps the ServiceAccount of an earlier run") {
  const std::string creation = "karmada: create Cluster member1";
  expect(k_exit_killed, k_join_member1, failing(creation, Fault::kill_before));
  const std::string account = uid_on(member1, k_member_account);
  expect(1, k_join_member1, failing(creation, Fault::status_403));
  CHECK(uid_on(member1, k_member_account) == account);
}

TEST_CASE_FIXTURE(RecordedFleet, "a dry run of join or register lists its writes and makes none") {
  for (const std::string& line : {k_join_member1, register_command()}) {
    CHECK_FALSE(expect(0, line + " --dry-run").report.outcome.steps.empty());
    CHECK(writes() == "");
  }
}

TEST_CASE_FIXTURE(RecordedFleet, "join writes nothing if the member is down") {
  const Program& failed = run(k_join_member1, failing("member1: ", Fault::outage));
  CHECK(failed.exit_code() != 0);
  CHECK(mentions(errors_of(failed), "member1"));
  CHECK(writes() == "");
}

TEST_CASE_FIXTURE(RecordedFleet, "join makes the Cluster Ready when no controller-manager runs") {
  stop_core();
  expect(0, k_join_member1);
  CHECK(cluster().is_ready());
  CHECK(control_plane.store.get({kinds::k_namespace, "", "karmada-es-member1"}).has_value());
}

TEST_CASE_FIXTURE(RecordedFleet, "join waits for a controller-manager that has no Lease") {
  stop_core();
  for (const char* name : {core::k_manager_lease, core::k_scheduler_lease}) {
    const ObjectRef lease{kinds::k_lease, core::k_system_namespace, name};
    REQUIRE(control_plane.remove(lease).has_value());
  }
  SUBCASE("none has ever written to a Cluster") {
    expect(0, k_join_member1 + " --wait=5s");
  }
  SUBCASE("one has written to another Cluster") {
    create(control_plane, R"(
apiVersion: cluster.karmada.io/v1alpha1
kind: Cluster
metadata:
  name: other
  managedFields: [{manager: karmada-controller-manager, time: "2024-01-01T00:00:00Z"}]
spec: {syncMode: Pull}
)");
    expect(4, k_join_member1 + " --wait=5s");
    CHECK_FALSE(mentions(writes(), "karmada-es-member1"));
    expect(0, k_join_member1 + " --wait=15s");
  }
  CHECK(cluster().is_ready());
}

TEST_SUITE_END();

}  // namespace
}  // namespace faults
