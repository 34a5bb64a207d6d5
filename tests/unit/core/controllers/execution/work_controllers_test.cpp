#include <algorithm>

#include <doctest/doctest.h>

#include "core/api/binding.hpp"
#include "core/api/condition.hpp"
#include "core/api/kinds.hpp"
#include "core/api/names.hpp"
#include "core/controllers/manager/controllers.hpp"
#include "tests/unit/core/world.hpp"

using namespace core;
using kubeio::integer_at;
using testing::object;

namespace {

const ObjectRef k_web{kinds::k_deployment, "default", "nginx"};
const ObjectRef k_nginx_binding{kinds::k_binding, "default", "nginx-deployment"};

ObjectRef work_in(const std::string& cluster) {
  return {kinds::k_work, execution_namespace(cluster), "nginx-687f7fb96f"};
}

void patch(MemoryServer& server, const ObjectRef& ref, const std::string& yaml,
           const std::string& subresource = "") {
  REQUIRE(server.write(
      {.verb = Verb::patch, .ref = ref, .subresource = subresource, .body = object(yaml)}));
}

void remove(MemoryServer& server, const ObjectRef& ref) {
  REQUIRE(server.write({.verb = Verb::remove, .ref = ref}));
}

/// Push member m1 and pull member m2, and a Deployment that is bound to both.
struct WorkControllersWorld : testing::World {
  WorkControllersWorld() {
    for (const std::string name : {"m1", "m2"}) {
      control_plane().put(kinds::k_namespace, object("metadata: {name: karmada-es-" + name + "}"));
      control_plane().put(
          kinds::k_cluster,
          object("{metadata: {name: " + name + ", finalizers: [x]}, spec: {id: " + name +
                 "-id, syncMode: " + (name == "m1" ? "Push" : "Pull") +
                 ", apiEndpoint: 'https://m1', secretRef: {namespace: c, name: m1}}}"));
      set_ready(name, true);
    }
    control_plane().put(kinds::k_secret,
                        object("{metadata: {namespace: c, name: m1}, data: {token: dA==}}"));
    control_plane().put(kinds::k_deployment, object(R"(
metadata: {namespace: default, name: nginx, uid: u, labels: {tier: web}}
spec: {replicas: 3, paused: true})"));
    control_plane().put(kinds::k_binding, object(R"(
metadata:
  namespace: default
  name: nginx-deployment
  labels: {resourcebinding.karmada.io/permanent-id: id}
  finalizers: [karmada.io/binding-controller]
spec:
  resource: {apiVersion: apps/v1, kind: Deployment, namespace: default, name: nginx, uid: u}
  replicas: 3
  clusters: [{name: m1, replicas: 2}, {name: m2, replicas: 1}])"));
    start(driver);
  }

  static void start(Driver& on) {
    const Endpoint own{"m2", "own"};
    on.connect(own, {.server = "https://m2"});
    for (const auto& all : {work_controllers({}), agent_work_controllers("m2", own, {})}) {
      for (const Controller& controller : all) {
        on.start(controller);
      }
    }
  }

  void set_ready(const std::string& name, bool ready) {
    patch(control_plane(), {kinds::k_cluster, "", name},
          std::string("status: {conditions: [{type: Ready, status: '") +
              (ready ? "True" : "False") + "'}]}",
          "status");
  }

  /// Runs the controllers for 10 s, and returns the number of writes that they made.
  std::size_t settle() {
    steps.clear();
    loop.run_for(10s);
    return steps.size();
  }

  void patch_binding_spec(const std::string& spec) {
    patch(control_plane(), k_nginx_binding, "spec: " + spec);
    settle();
  }

  Object copy(const std::string& cluster) { return server(cluster).get(k_web).value(); }
  Binding binding() { return read_binding(control_plane().get(k_nginx_binding).value()); }

  Condition applied(const std::string& cluster) {
    return find_condition(control_plane().get(work_in(cluster)).value(), "Applied").value();
  }

  bool has_event(const std::string& reason) {
    const auto events = control_plane().list({kinds::k_event});
    return std::any_of(events.begin(), events.end(),
                       [&](const Object& event) { return event.text("reason") == reason; });
  }

  void roll_out(const std::string& cluster) {
    const std::string count = std::to_string(integer_at(copy(cluster).json(), "spec.replicas"));
    patch(server(cluster), k_web,
          "status: {observedGeneration: " + std::to_string(copy(cluster).meta().generation) +
              ", updatedReplicas: " + count + ", availableReplicas: " + count + "}",
          "status");
  }
};

}  // namespace

TEST_CASE_FIXTURE(WorkControllersWorld,
                  "a binding is propagated to push and pull members, and then writes stop") {
  // The writes are two Works, two member objects, two Work statuses, and the binding's status.
  CHECK(settle() == 7);
  CHECK(integer_at(copy("m1").json(), "spec.replicas") == 2);
  CHECK(integer_at(copy("m2").json(), "spec.replicas") == 1);
  CHECK(copy("m1").annotation("resourcetemplate.karmada.io/managed-labels") ==
        "karmada.io/managed,resourcebinding.karmada.io/permanent-id,tier,"
        "work.karmada.io/permanent-id");
  CHECK(find_condition(binding().object, "FullyApplied").value().status == "True");
  CHECK(binding().health_in("m1") == Health::unhealthy);

  roll_out("m1");
  roll_out("m2");
  settle();
  CHECK(binding().health_in("m1") == Health::healthy);
  CHECK(integer_at(control_plane().get(k_web).value().json(), "status.availableReplicas") == 3);

  Driver second(loop, connector(), *this);
  second.connect(k_control_plane, {.server = "https://hub"});
  start(second);
  CHECK(settle() == 0);
}

TEST_CASE_FIXTURE(WorkControllersWorld, "drift is repaired, and the member's own labels stay") {
  settle();
  const std::string uid = copy("m1").uid();
  patch(server("m1"), k_web, "{metadata: {labels: {own: x}}, spec: {replicas: 9, extra: 1}}");
  settle();
  CHECK(kubeio::to_text(copy("m1").json()["spec"]) == R"({"paused":true,"replicas":2})");

  patch(control_plane(), k_web, "{metadata: {labels: {tier: null}}, spec: {paused: null}}");
  remove(server("m2"), k_web);
  settle();
  CHECK(kubeio::to_text(copy("m1").json()["spec"]) == R"({"replicas":2})");
  CHECK(copy("m1").label("tier").empty());
  CHECK(copy("m1").label("own") == "x");
  CHECK(copy("m1").uid() == uid);
  CHECK(server("m2").get(k_web));
}

TEST_CASE_FIXTURE(WorkControllersWorld,
                  "an existing member object is neither changed nor deleted unless adopted") {
  for (const char* name : {"m1", "m2"}) {
    server(name).put(kinds::k_deployment,
                     object("metadata: {namespace: default, name: nginx, uid: theirs}"));
  }
  settle();
  CHECK(applied("m1").message.find("already exists") != std::string::npos);
  CHECK(find_condition(binding().object, "FullyApplied").value().status == "False");
  patch_binding_spec("{clusters: [{name: m1, replicas: 3}]}");
  CHECK_FALSE(control_plane().get(work_in("m2")));
  CHECK(copy("m2").meta().labels.empty());
  patch_binding_spec("{conflictResolution: Overwrite}");
  CHECK(applied("m1").status == "True");
  CHECK(copy("m1").uid() == "theirs");
}

TEST_CASE_FIXTURE(WorkControllersWorld,
                  "a suspended Work is not applied, and an edit makes its health unknown") {
  settle();
  roll_out("m1");
  patch_binding_spec("{suspension: {dispatchingOnClusters: {clusterNames: [m1]}}}");
  CHECK(binding().health_in("m1") == Health::healthy);
  patch(control_plane(), k_web, "spec: {paused: false}");
  settle();
  CHECK(kubeio::flag_at(copy("m1").json(), "spec.paused"));
  CHECK_FALSE(kubeio::flag_at(copy("m2").json(), "spec.paused"));
  CHECK(binding().health_in("m1") == Health::unknown);
}

TEST_CASE_FIXTURE(WorkControllersWorld,
                  "a deleted binding's Work stays terminating until its member is Ready again") {
  settle();
  set_ready("m1", false);
  SUBCASE("while discovery lists the kind") {}
  SUBCASE("while discovery omits the kind") {
    server("m1").discovery.resources.resize(1);
    loop.run_for(5min);
  }
  remove(control_plane(), k_nginx_binding);
  loop.run_for(1h);
  CHECK_FALSE(control_plane().get(k_nginx_binding));
  CHECK_FALSE(server("m2").get(k_web));
  CHECK(control_plane().get(work_in("m1")).value().is_terminating());
  CHECK(server("m1").get(k_web));
  CHECK(has_event("WorkDeleted"));
  set_ready("m1", true);
  loop.run_for(1s);
  CHECK_FALSE(server("m1").get(k_web));
  CHECK_FALSE(control_plane().get(work_in("m1")));
}

TEST_CASE_FIXTURE(WorkControllersWorld,
                  "preserved objects stay on the members, without Karmada's metadata") {
  settle();
  patch(control_plane(), k_nginx_binding, "spec: {preserveResourcesOnDeletion: true}");
  remove(control_plane(), k_nginx_binding);
  settle();
  CHECK(control_plane().list({kinds::k_work}).empty());
  CHECK(copy("m1").meta().labels == StringMap{{"tier", "web"}});
  CHECK(copy("m2").meta().annotations.empty());
}

TEST_CASE("a terminating Work that is needed again is recreated, and a crash orphans no copy") {
  for (std::size_t writes = 0; writes <= 8; ++writes) {
    CAPTURE(writes);
    WorkControllersWorld world;
    world.settle();
    const std::string uid = world.copy("m2").uid();
    world.set_ready("m2", false);
    world.patch_binding_spec("{clusters: null}");
    patch(world.control_plane(), k_nginx_binding, "spec: {clusters: [{name: m2, replicas: 3}]}");
    world.steps.clear();
    const bool is_interrupted = writes < 8;
    world.driver.set_leader_check([&] { return !is_interrupted || world.steps.size() < writes; });
    world.loop.run_for(10s);
    if (is_interrupted) {
      remove(world.control_plane(), k_nginx_binding);
    }
    world.driver.set_leader_check([] { return true; });
    world.settle();
    world.set_ready("m2", true);
    world.settle();
    const auto left = world.server("m2").get(k_web);
    CHECK((left ? left->uid() : "") == (is_interrupted ? "" : uid));
    CHECK(world.control_plane().list({kinds::k_work}).size() == (is_interrupted ? 0 : 1));
  }
}

TEST_CASE_FIXTURE(WorkControllersWorld,
                  "an eviction freezes the old Work, and purgeMode Directly delays the new one") {
  patch(control_plane(), k_nginx_binding, "spec: {clusters: [{name: m1, replicas: 3}]}");
  settle();
  set_ready("m1", false);
  const std::string moved = "{clusters: [{name: m2, replicas: 3}], gracefulEvictionTasks: ";
  SUBCASE("purgeMode Gracefully") {
    const Object before = control_plane().get(work_in("m1")).value();
    patch(control_plane(), k_web, "spec: {paused: false}");
    patch_binding_spec(moved + "[{fromCluster: m1}]}");
    CHECK(control_plane().get(work_in("m1")).value().meta().generation == before.meta().generation);
  }
  SUBCASE("purgeMode Directly") {
    patch(server("m1"), k_web, "metadata: {finalizers: [example.com/stop]}");
    patch_binding_spec(moved + "[{fromCluster: m1, purgeMode: Directly}]}");
    CHECK_FALSE(control_plane().get(work_in("m2")));
    set_ready("m1", true);
    settle();
    CHECK(server("m1").get(k_web).value().is_terminating());
    CHECK_FALSE(control_plane().get(work_in("m2")));
    patch(server("m1"), k_web, "metadata: {finalizers: null}");
    settle();
    CHECK_FALSE(server("m1").get(k_web));
  }
  CHECK(server("m2").get(k_web));
}

TEST_CASE_FIXTURE(WorkControllersWorld,
                  "a deleted, unready Cluster gets no new Work, and its copies are left behind") {
  settle();
  set_ready("m1", false);
  remove(control_plane(), {kinds::k_cluster, "", "m1"});
  remove(control_plane(), work_in("m1"));
  settle();
  CHECK_FALSE(control_plane().get(work_in("m1")));
  CHECK(server("m1").get(k_web));
  CHECK(has_event("ObjectsMayRemain"));
}

TEST_CASE_FIXTURE(WorkControllersWorld,
                  "a Work with the detach finalizer is not updated, but its deletion proceeds") {
  settle();
  patch(control_plane(), work_in("m1"),
        "metadata: {finalizers: [karmada.io/execution-controller, musterctl.karmada.io/detach]}");
  patch_binding_spec("{clusters: [{name: m1, replicas: 3}]}");
  CHECK(integer_at(copy("m1").json(), "spec.replicas") == 2);
  remove(control_plane(), work_in("m1"));
  settle();
  CHECK_FALSE(server("m1").get(k_web));
  CHECK(control_plane().get(work_in("m1")).value().meta().finalizers.size() == 1);
}

TEST_CASE_FIXTURE(WorkControllersWorld,
                  "a force-deleted binding's copy stays until the template is deleted") {
  settle();
  patch(control_plane(), k_nginx_binding, "metadata: {finalizers: null}");
  remove(control_plane(), k_nginx_binding);
  loop.run_for(1min);
  CHECK(server("m1").get(k_web));
  remove(control_plane(), k_web);
  loop.run_for(1min);
  CHECK_FALSE(server("m1").get(k_web));
}

TEST_CASE_FIXTURE(WorkControllersWorld,
                  "a Work that cannot be built as Karmada would is left as is, with an Event") {
  settle();
  std::string reason = "Unsupported";
  SUBCASE("a webhook interprets the kind") {
    control_plane().put(kinds::k_interpreter_webhook, object(R"(
metadata: {name: hook}
webhooks: [{rules: [{apiGroups: [apps], apiVersions: ['*'], kinds: [Deployment]}]}])"));
  }
  SUBCASE("an override fails") {
    reason = "SyncWorkFailed";
    control_plane().put(kinds::k_override, object(R"(
metadata: {namespace: default, name: broken}
spec: {overriders: {plaintext: [{path: /no/such, operator: remove}]}})"));
  }
  settle();
  patch_binding_spec("{clusters: [{name: m1, replicas: 7}, {name: m2, replicas: 1}]}");
  CHECK(integer_at(copy("m1").json(), "spec.replicas") == 2);
  CHECK(has_event(reason));
}

TEST_CASE_FIXTURE(WorkControllersWorld,
                  "namespaces and the impersonator's role reach the members") {
  const ObjectRef shop{kinds::k_namespace, "", "shop"};
  control_plane().put(kinds::k_namespace, object("metadata: {name: shop}"));
  control_plane().put(kinds::k_namespace, object(R"(
metadata: {name: own, labels: {namespace.karmada.io/skip-auto-propagation: 'true'}})"));
  patch(control_plane(), {kinds::k_cluster, "", "m1"},
        "spec: {impersonatorSecretRef: {namespace: c, name: i}}");
  control_plane().put(kinds::k_cluster_role, object(R"(
metadata: {name: proxy}
rules: [{apiGroups: [cluster.karmada.io], resources: [clusters/proxy], resourceNames: [m1]}])"));
  control_plane().put(kinds::k_cluster_role_binding, object(R"(
{metadata: {name: proxy}, roleRef: {name: proxy}, subjects: [{kind: User, name: ada}]})"));
  settle();
  CHECK(server("m2").get(shop));
  CHECK_FALSE(server("m2").get({kinds::k_namespace, "", "own"}));
  CHECK(
      kubeio::to_text(
          server("m1").get({kinds::k_cluster_role, "", k_impersonator}).value().json()["rules"]) ==
      R"([{"apiGroups":[""],"resourceNames":["ada"],"resources":["users"],)"
      R"("verbs":["impersonate"]}])");
  remove(control_plane(), shop);
  settle();
  CHECK_FALSE(server("m1").get(shop));
}
