#include "core/operations/guard/guard.hpp"

#include <doctest/doctest.h>
#include <fmt/core.h>

#include "core/api/kinds.hpp"
#include "core/api/names.hpp"
#include "core/api/work_name.hpp"
#include "core/engine/plan/field_patch.hpp"
#include "core/operations/guard/once.hpp"
#include "tests/unit/core/operations/outage_fixture.hpp"

using namespace core;

namespace {

const std::string k_pinned = "placement: {clusterAffinity: {clusterNames: [a]}}";
const std::string k_ordered = R"(placement: {clusterAffinities: [
  {affinityName: first, clusterNames: [a]}, {affinityName: second, clusterNames: [b]}]})";
const std::string k_direct = ", failover: {cluster: {purgeMode: Directly}}";
const std::string k_mounts = "{volumes: [{name: v, configMap: {name: settings}}]}";
const ObjectRef k_web_binding{kinds::k_binding, "default", "web-deployment"};
const ObjectRef k_web_work = work_ref("a", "Deployment", "default", "web");

const Settings k_quickly_evicting{
    .failover = true, .no_execute_taint_eviction = true, .graceful_eviction_timeout = 15s};
constexpr Duration k_past_timeout = 20s;

/// One process of `guard`, which stops writing after `write_limit` writes.
struct GuardProcess : Progress {
  GuardProcess(testing::World& world, const GuardOptions& options, std::size_t write_limit)
      : driver(world.loop, world.connector(), *this) {
    driver.connect(k_control_plane, {.server = "https://hub"});
    start_guard(driver, world.loop, {}, options);
    if (write_limit != SIZE_MAX) {
      driver.set_leader_check([this, write_limit] { return writes < write_limit; });
    }
  }

  void step_done(const std::string& /*task*/, const Step& /*step*/) override { ++writes; }
  void noted(const std::string& /*task*/, const Note& note) override { notes.push_back(note); }

  std::size_t writes = 0;
  std::vector<Note> notes;
  Driver driver;
};

/// Runs `guard` beside controllers that behave as Karmada's do.
struct GuardWorld : testing::OutageWorld {
  explicit GuardWorld(const Settings& settings = stock_settings(k_quickly_evicting))
      : OutageWorld(settings) {}

  void start(const GuardOptions& options = {}, std::size_t write_limit = SIZE_MAX) {
    guard.reset();
    guard.emplace(*this, options, write_limit);
    loop.run_for(6s);
  }

  void set_ready_for(const std::string& cluster, bool ready, Duration lasts) {
    set_ready(cluster, ready);
    loop.run_for(lasts);
  }

  /// Does what the execution controller does once it has deleted a copy.
  void finish_deletions(const std::string& cluster) {
    for (const Object& work : control_plane().list({kinds::k_work, execution_namespace(cluster)})) {
      if (work.is_terminating()) {
        patch(work.ref(kinds::k_work), "metadata: {finalizers: []}");
      }
    }
  }

  GuardPass run_once(GuardMode mode) {
    return run_guard_once(loop, connector(), {.server = "https://hub"}, *this, mode, {1min});
  }

  void hold_lease(const std::string& name) {
    control_plane().put(kinds::k_lease,
                        testing::object(fmt::format(R"(
metadata: {{namespace: karmada-system, name: {}}}
spec: {{holderIdentity: other, leaseDurationSeconds: 3600, renewTime: '{}'}})",
                                                    name, kubeio::format_micro_time(loop.now()))));
  }

  std::string work_uid() { return control_plane().get(k_web_work).value().uid(); }
  std::string advance_holds() { return testing::text_of(binding().advance_holds); }

  std::optional<GuardProcess> guard;
};

}  // namespace

TEST_CASE("guard keeps a copy that nothing healthy has replaced, and puts its member back") {
  const std::vector<std::string> policies = {
      k_pinned,
      k_pinned + k_direct,
      k_ordered,
      k_ordered + k_direct,
      "placement: {}",
      "placement: {}" + k_direct,
      "placement: {clusterAffinity: {clusterNames: [a]}, replicaScheduling: {}}",
      "placement: {clusterAffinity: {clusterNames: [a, b]}, replicaScheduling: {}}"};
  for (const std::string& fields : policies) {
    for (const bool is_late : {false, true}) {
      INFO(fields, ", started late: ", is_late);
      GuardWorld world;
      world.create(kinds::k_config_map, "metadata: {name: settings}");
      world.deploy(fields + ", propagateDeps: true", 2, k_mounts);
      const std::string before = world.targets();
      const bool is_always_held = fields.ends_with(k_direct) && !fields.starts_with(k_ordered);
      if (!is_late) {
        world.start();
        CHECK(world.guard->writes == (is_always_held ? 1 : 0));
      }
      world.set_health("b", "Unhealthy");
      world.set_ready_for("a", false, k_past_timeout);
      REQUIRE(world.targets() != before);
      if (is_late) {
        REQUIRE(world.works("a") == "ConfigMap! Deployment!");
        world.start();
      }
      CHECK(world.works("a") == "ConfigMap Deployment");
      CHECK(!world.condition("EvictionHeld").empty());
      const std::size_t writes = world.guard->writes;
      world.loop.run_for(30s);
      CHECK(world.guard->writes == writes);

      world.set_ready_for("a", true, 20s);
      // Karmada has started the replacement of a Directly workload, so the old copy has to go.
      const bool must_go = is_late && fields == k_ordered + k_direct;
      CHECK(world.targets() == (must_go ? "b:2" : before));
      CHECK(world.works("a") == (must_go ? "ConfigMap Deployment!" : "ConfigMap Deployment"));
      CHECK(world.tasks() + world.condition("EvictionHeld") == "");
      // On the last affinity, the replacement has no destination either.
      CHECK(world.advance_holds() == (is_always_held || must_go ? world.targets() : ""));
      world.finish_deletions("a");
      world.finish_deletions("b");
      CHECK(world.tasks("settings-configmap") == "");
    }
  }
}

TEST_CASE_FIXTURE(GuardWorld, "guard lets a copy go once it is replaced and its member is Ready") {
  deploy(k_ordered);
  start();
  set_ready_for("a", false, 1s);
  CHECK(works("b") == "Deployment");
  set_health("b", "Healthy");
  CHECK(condition("EvictionHeld") == "ClusterUnready");
  CHECK(works("a") == "Deployment");
  set_ready("a", true);
  CHECK(works("a") == "Deployment!");
  CHECK(targets() + tasks() + advance_holds() == "b:2");
  CHECK(has_event("Evicted"));
}

TEST_CASE_FIXTURE(GuardWorld, "under Directly, guard starts no replacement beside the old copy") {
  deploy(k_ordered + k_direct);
  start();
  set_ready_for("a", false, 1min);
  CHECK(works("a") == "Deployment");
  CHECK(works("b") == "");
  SUBCASE("the member returns with its taint") {
    set_taints("a", "[{key: outage, effect: NoExecute}]");
    patch({kinds::k_cluster, "", "a"}, "status: {conditions: [{type: Ready, status: 'True'}]}",
          "status");
    CHECK(works("a") == "Deployment!");
    CHECK(works("b") == "");
    patch(k_web_work, "metadata: {finalizers: []}");
    CHECK(works("b") == "Deployment");
  }
  SUBCASE("the member is declared out of service") {
    set_taints("a", "[{key: musterctl.karmada.io/out-of-service, effect: NoExecute}]");
    CHECK(works("b") == "Deployment");
    set_ready_for("a", true, 20s);
    CHECK(works("a") == "Deployment!");
    CHECK(targets() + tasks() == "b:2");
    CHECK(advance_holds() == "b:2");
  }
}

TEST_CASE_FIXTURE(GuardWorld, "the first member to return does not replace the others' copies") {
  deploy("placement: {clusterAffinity: {clusterNames: [a, b]}}");
  start();
  set_ready_for("a", false, 1min);
  set_ready_for("b", false, k_past_timeout);
  REQUIRE(targets() == "");
  set_ready_for("a", true, 20s);
  set_health("a", "Healthy");
  set_ready_for("b", true, 20s);
  CHECK(targets() + tasks() == "a:2 b:2");
  CHECK(!has_event("Evicted"));
}

TEST_CASE("guard loses nothing if it is killed between any two writes") {
  for (const std::string& fields : {k_pinned, k_ordered, k_pinned + k_direct}) {
    bool has_finished = false;
    for (std::size_t limit = 0; !has_finished; ++limit) {
      INFO(fields, ", killed after ", limit);
      GuardWorld world;
      world.create(kinds::k_config_map, "metadata: {name: settings}");
      world.deploy(fields + ", propagateDeps: true", 2, k_mounts);
      world.set_ready_for("a", false, k_past_timeout);
      world.start({}, limit);
      const bool is_held = world.guard->writes < limit;
      if (is_held) {
        world.set_ready_for("a", true, 20s);
      }
      has_finished = world.guard->writes < limit;
      world.guard.reset();
      world.loop.run_for(k_past_timeout);
      world.start();
      world.set_ready_for("a", true, 20s);
      CHECK(world.works("a") == "ConfigMap Deployment");
      CHECK(world.targets() + world.tasks() == "a:2");
      CHECK(world.advance_holds() == (fields.ends_with(k_direct) ? "a:2" : ""));
      world.finish_deletions("b");
      CHECK(world.tasks("settings-configmap") == "");
    }
  }
}

TEST_CASE_FIXTURE(GuardWorld, "guard holds a copy in advance, and only while it is at risk") {
  deploy(R"(placement: {clusterAffinity: {clusterNames: [a]},
    clusterTolerations: [{key: late, operator: Exists, tolerationSeconds: 60}]})");
  const std::string uid = work_uid();
  start();
  CHECK(advance_holds() == "");
  set_taints("a", fmt::format("[{{key: late, effect: NoExecute, timeAdded: '{}'}}]",
                              kubeio::format_time(loop.now())));
  CHECK(advance_holds() == "a:2");
  guard.reset();
  loop.run_for(65s);
  REQUIRE(targets() + tasks() == "a");
  CHECK(works("a") == "Deployment");
  start();
  CHECK(condition("EvictionHeld") == "NoDestination");
  set_taints("a", "[]");
  CHECK(targets() + tasks() + advance_holds() == "a:2");
  CHECK(work_uid() == uid);
}

TEST_CASE_FIXTURE(GuardWorld,
                  "guard keeps a copy that leaves its binding over a partial API list") {
  deploy(k_pinned);
  start();
  const ObjectRef cluster{kinds::k_cluster, "", "a"};
  patch(cluster, "status: {apiEnablements: []}", "status");
  CHECK(advance_holds() == "a:2");
  // What the scheduler of Karmada 1.9 does.
  patch(k_web_binding, "spec: {clusters: []}");
  loop.run_for(1min);
  CHECK(targets() + tasks() == "a!");
  patch(cluster,
        "status: {apiEnablements: [{groupVersion: apps/v1, resources: [{kind: Deployment}]}]}",
        "status");
  CHECK(targets() + tasks() + advance_holds() == "a:2");
  CHECK(works("a") == "Deployment");
}

TEST_CASE_FIXTURE(GuardWorld, "guard does not keep what a person no longer wants") {
  deploy(k_pinned);
  start();
  set_ready_for("a", false, 1min);
  REQUIRE(tasks() == "a!");
  SUBCASE("the template is deleted") {
    remove({kinds::k_deployment, "default", "web"});
  }
  SUBCASE("the policy selects another cluster") {
    patch({kinds::k_policy, "default", "main"},
          "spec: {placement: {clusterAffinity: {clusterNames: [b]}}}");
    set_health("b", "Healthy");
    set_ready("a", true);
  }
  SUBCASE("the deletion is confirmed") {
    // What Karmada does once it sees `suppressDeletion: false`.
    patch(k_web_binding, "spec: {gracefulEvictionTasks: null}");
  }
  loop.run_for(1min);
  CHECK(works("a") == "Deployment!");
}

TEST_CASE_FIXTURE(GuardWorld, "guard ends no hold that is not its own") {
  deploy(k_ordered);
  set_ready("a", false);
  Json json = binding().object.json();
  json["spec"]["gracefulEvictionTasks"][0]["suppressDeletion"] = true;
  patch(k_web_binding, kubeio::to_text({{"spec", json["spec"]}}));
  start();
  set_health("b", "Healthy");
  set_ready_for("a", true, 20s);
  CHECK(tasks() == "a!");
  CHECK(guard->writes == 0);
}

TEST_CASE_FIXTURE(GuardWorld, "guard writes nothing in a dry run, or while the core leads") {
  deploy(k_pinned);
  SUBCASE("a dry run") {
    start({.only_reports = true});
    set_ready_for("a", false, k_past_timeout);
    CHECK(guard->notes.at(0).reason.starts_with("would be written: its copy on a is held"));
  }
  SUBCASE("the core leads") {
    hold_lease(k_manager_lease);
    hold_lease(k_scheduler_lease);
    start();
    set_ready_for("a", false, k_past_timeout);
    CHECK(run_once(GuardMode::once).is_musterctl_leading);
  }
  CHECK(guard->writes == 0);
  CHECK(works("a") == "Deployment!");
}

TEST_CASE_FIXTURE(GuardWorld, "rescue --all holds a tainted member's copies, and --release ends") {
  deploy(k_pinned);
  set_ready_for("a", false, k_past_timeout);
  CHECK(run_once(GuardMode::release).outcome.steps.empty());
  const GuardPass held = run_once(GuardMode::once);
  CHECK(held.outcome.errors.empty());
  CHECK(held.holds.at(0).reason == "NoDestination");
  CHECK(works("a") == "Deployment");
  CHECK(run_once(GuardMode::release).holds.size() == 1);
  set_ready("a", true);
  CHECK(run_once(GuardMode::release).holds.empty());
  CHECK(targets() + tasks() + advance_holds() == "a:2");
  hold_lease(k_guard_lease);
  CHECK(run_once(GuardMode::release).outcome.errors.at(0).kind == ErrorKind::refused);
}

TEST_CASE_FIXTURE(GuardWorld, "guard writes a hold again that Karmada has removed by mistake") {
  deploy(k_pinned);
  const std::string uid = work_uid();
  start();
  set_ready("a", false);
  REQUIRE(tasks() == "a!");
  // Karmada 1.12 patches the tasks with no precondition.
  patch(k_web_binding, "spec: {gracefulEvictionTasks: null}");
  loop.run_for(1min);
  CHECK(tasks() + advance_holds() == "a!");
  CHECK(work_uid() == uid);
  CHECK(works("a") == "Deployment");
}

TEST_CASE_FIXTURE(GuardWorld, "a claim under Directly is held in advance at all times") {
  const ResourceType claim{"v1", "PersistentVolumeClaim", "persistentvolumeclaims", true};
  add_policy(claim, "{" + k_pinned + k_direct + "}");
  create(claim, "metadata: {name: data}");
  start();
  guard.reset();
  set_taints("a", "[{key: maintenance, effect: NoExecute}]");
  REQUIRE(targets("data-persistentvolumeclaim") == "");
  CHECK(works("a") == "PersistentVolumeClaim");
}

TEST_CASE_FIXTURE(GuardWorld, "under Directly, a workload with no destination is always held") {
  deploy(k_pinned + k_direct);
  const std::string uid = work_uid();
  start();
  CHECK(advance_holds() == "a:2");
  // Karmada wins the race.
  guard.reset();
  set_taints("a", "[{key: maintenance, effect: NoExecute}]");
  REQUIRE(targets() == "");
  start();
  CHECK(condition("EvictionHeld") == "NoDestination");
  set_taints("a", "[]");
  CHECK(targets() + tasks() == "a:2");
  CHECK(work_uid() == uid);
  guard.reset();
  loop.run_for(20s);
  CHECK(run_once(GuardMode::release).holds.empty());
  CHECK(advance_holds() == "");
}

TEST_CASE_FIXTURE(GuardWorld, "under Directly, a workload is not held while it has a destination") {
  deploy(k_ordered + k_direct);
  start();
  CHECK(advance_holds() == "");
  set_taints("b", "[{key: maintenance, effect: NoSchedule}]");
  CHECK(advance_holds() == "a:2");
  set_taints("b", "[]");
  CHECK(advance_holds() == "");
}

TEST_CASE_FIXTURE(GuardWorld, "a workload whose only copy is lost returns as soon as it can") {
  deploy(k_pinned + k_direct);
  set_taints("a", "[{key: maintenance, effect: NoExecute}]");
  finish_deletions("a");
  start();
  REQUIRE(works("a") + tasks() == "a");
  set_taints("a", "[]");
  CHECK(works("a") + tasks() == "Deployment");
}

TEST_CASE_FIXTURE(GuardWorld, "an advance hold depends on requiredBy, and on no other field") {
  deploy("placement: {}");
  const Object seen = binding().object;
  const Step step = steps::set_spec_field(
      k_control_plane, kinds::k_binding, seen, "requiredBy",
      testing::object("x: [{name: musterctl-guard, clusters: [{name: a}]}]").json()["x"], "");
  patch(k_web_binding, "metadata: {labels: {edited: 'yes'}}");
  CHECK(control_plane().write(step.write));
  CHECK(advance_holds() == "a");
  CHECK(control_plane().write(step.write).error().status == 422);
}

TEST_CASE_FIXTURE(GuardWorld, "a hold depends on the spec and the annotations, but not on status") {
  deploy(k_pinned);
  const auto write_hold_after = [&](const std::string& change, const std::string& subresource) {
    const Object seen = binding().object;
    Json edited = seen.json();
    edited["spec"]["requiredBy"] =
        testing::object("x: [{name: musterctl-guard, clusters: [{name: a}]}]").json()["x"];
    edited["metadata"]["annotations"]["held"] = "yes";
    patch(k_web_binding, change, subresource);
    return control_plane().write(
        steps::set_spec_and_annotations(k_control_plane, kinds::k_binding, seen, edited, "").write);
  };
  CHECK(!write_hold_after("spec: {conflictResolution: Overwrite}", ""));
  CHECK(!write_hold_after("metadata: {annotations: {edited: 'yes'}}", ""));
  CHECK(advance_holds() == "");
  CHECK(write_hold_after("status: {lastScheduledTime: '2031-01-01T00:00:00Z'}", "status"));
  CHECK(advance_holds() == "a");
  CHECK(binding().object.annotation("held") == "yes");
}

TEST_CASE_FIXTURE(GuardWorld, "the only copy stays on a member that the scheduler cannot choose") {
  deploy("placement: {clusterAffinity: {clusterNames: [a]}, replicaScheduling: {}}");
  start();
  set_ready_for("a", false, k_past_timeout);
  // Neither the task nor the earlier targets have replicas, so the eviction cannot be rolled back.
  patch(k_web_binding, R"(
metadata: {annotations: {musterctl.karmada.io/before-eviction: '{"a":[{"name":"a"}]}'}}
spec:
  gracefulEvictionTasks:
  - {fromCluster: a, reason: TaintUntolerated, producer: musterctl guard, suppressDeletion: true,
     creationTimestamp: '2020-01-01T00:00:00Z'})");
  set_taints("a", "[{key: cordoned, effect: NoSchedule}]");
  patch({kinds::k_cluster, "", "a"}, "status: {conditions: [{type: Ready, status: 'True'}]}",
        "status");
  loop.run_for(20s);
  CHECK(works("a") == "Deployment");
  CHECK(find_condition(binding().object, "EvictionHeld")
            .value_or(Condition())
            .message.ends_with("cannot be scheduled to any cluster"));

  set_taints("a", "[]");
  loop.run_for(20s);
  CHECK(works("a") + tasks() == "Deployment");
  CHECK(targets() == "a:2");
}

TEST_CASE_FIXTURE(GuardWorld, "under Directly, a spread constraint can leave no destination") {
  deploy("placement: {spreadConstraints: [{spreadByField: cluster, minGroups: 2, maxGroups: 2}]}" +
         k_direct);
  start();
  CHECK(advance_holds() == "");
  set_taints("c", "[{key: maintenance, effect: NoSchedule}]");
  CHECK(advance_holds() == "a:2 b:2");
}

TEST_CASE_FIXTURE(GuardWorld, "guard gives up no replacement for a copy that is gone") {
  deploy(k_ordered);
  start();
  set_ready_for("a", false, k_past_timeout);
  REQUIRE(tasks() == "a!");
  guard.reset();
  remove(k_web_work);
  finish_deletions("a");
  REQUIRE(works("a").empty());
  set_ready("a", true);
  start();
  // The Work may only be missing from the cache.
  CHECK(tasks() == "a!");
  loop.run_for(k_past_timeout);
  CHECK(targets() == "b:2");
  CHECK(tasks().empty());
}

TEST_CASE("if its binding is gone, guard deletes a Work only if it has recreated that Work") {
  for (const std::string history : {"recreated", "Karmada's own", "given to a new binding"}) {
    CAPTURE(history);
    GuardWorld world;
    world.deploy(k_pinned);
    world.start();
    Json temporary = world.control_plane().get(k_web_work).value().json();
    temporary["metadata"]["name"] = "rescue-1";
    temporary["metadata"]["annotations"][k_temporary_work_annotation] = k_web_work.name;
    world.driver.set_leader_check([] { return false; });
    world.remove(k_web_binding);
    if (history == "given to a new binding") {
      world.patch(k_web_work,
                  "metadata: {labels: {resourcebinding.karmada.io/permanent-id: another}}");
    }
    world.control_plane().put(kinds::k_work, Object(temporary));
    if (history != "Karmada's own") {
      const ObjectRef ref{kinds::k_work, k_web_work.ns, "rescue-1"};
      world.patch(
          k_web_work,
          fmt::format("metadata: {{annotations: {{musterctl.karmada.io/recreated-from: {}}}}}",
                      world.control_plane().get(ref).value().uid()));
    }
    world.loop.run_for(5s);
    CHECK(world.works("a") == (history == "recreated" ? "Deployment! Deployment!" : "Deployment"));
  }
}

TEST_CASE_FIXTURE(GuardWorld,
                  "guard changes the spec once a Directly copy that it let go is gone") {
  deploy(k_ordered + k_direct);
  start();
  set_ready_for("a", false, 1s);
  patch({kinds::k_cluster, "", "a"}, "status: {conditions: [{type: Ready, status: 'True'}]}",
        "status");
  set_taints("a", "[{key: maintenance, effect: NoExecute}]");
  loop.run_for(6s);
  REQUIRE(works("a") + tasks() == "Deployment!a");
  const std::int64_t generation = binding().object.meta().generation;
  finish_deletions("a");
  CHECK(binding().object.meta().generation == generation + 1);
  CHECK(tasks() == "a");
}

TEST_CASE_FIXTURE(GuardWorld, "guard --release starts no hold") {
  create(kinds::k_config_map, "metadata: {name: settings}");
  deploy(k_pinned + ", propagateDeps: true", 2, k_mounts);
  set_ready_for("a", false, 1s);
  REQUIRE(tasks() == "a");
  CHECK(run_once(GuardMode::release).outcome.steps.empty());
}

TEST_CASE("the core takes over the advance holds of guard") {
  for (const char* clusters : {"[{name: a, replicas: 2}]", "[]"}) {
    GuardWorld world(testing::k_evicting);
    world.deploy(k_pinned);
    const std::string uid = world.work_uid();
    world.set_taints("a", "[{key: cordoned, effect: NoSchedule}]");
    world.patch(k_web_binding,
                fmt::format("spec: {{clusters: {}, requiredBy: [{{name: musterctl-guard, "
                            "clusters: [{{name: a, replicas: 2}}]}}]}}",
                            clusters));
    CHECK(!kubeio::has(world.binding().object.json(), "spec.requiredBy"));
    CHECK(world.targets() + world.tasks() == "a:2");
    CHECK(world.work_uid() == uid);
    CHECK(world.works("a") == "Deployment");
  }
}
