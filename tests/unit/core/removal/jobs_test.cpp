// Tests that a finished Job is never started again, and that a divided Job loses no completions.
#include <doctest/doctest.h>

#include "core/api/kinds.hpp"
#include "core/api/work_name.hpp"
#include "core/removal/replacement.hpp"
#include "tests/unit/core/removal/members.hpp"

using namespace core;
using testing::k_a_before_b;
using testing::RemovalWorld;

namespace {

const std::string k_job =
    R"({kind: Job, metadata: {name: once}, spec: {parallelism: 2, completions: 4,
  template: {spec: {volumes: [{configMap: {name: web}}]}}}})";

void complete_on(RemovalWorld& world, const std::string& member) {
  REQUIRE(world.server(member).write(
      {.verb = Verb::patch,
       .ref = world.ref("Job/once"),
       .subresource = "status",
       .body = testing::object("status: {conditions: [{type: Complete, status: 'True'}]}")}));
  world.run();
}

}  // namespace

TEST_CASE("a finished Job is never moved, and does not keep its ConfigMap from moving") {
  RemovalWorld world;
  world.place("job", k_a_before_b, {k_job, "{kind: ConfigMap, metadata: {name: web}}"});
  complete_on(world, "a");
  SUBCASE("a drain") {
    CHECK(world.drain().errors.empty());
    CHECK(world.drain_result("Job default/once").starts_with("the Job has finished"));
  }
  SUBCASE("a taint") {
    world.taint("a");
  }
  SUBCASE("a change of its policy") {
    REQUIRE(world.control_plane().write(
        {.verb = Verb::patch,
         .ref = {kinds::k_cluster_policy, "", "job"},
         .body = testing::object("spec: {placement: {clusterAffinities: null, "
                                 "clusterAffinity: {clusterNames: [b]}}}")}));
    world.run();
  }
  CHECK(world.objects_on("a") == "Job/once");
  CHECK(world.objects_on("b") == "ConfigMap/web");
}

TEST_CASE("the dependency of a finished Job does not keep a drain from succeeding") {
  RemovalWorld world;
  world.create(kinds::k_config_map, "metadata: {name: web}");
  world.place("job", k_a_before_b + ", propagateDeps: true", {k_job});
  complete_on(world, "a");
  CHECK(world.drain().errors.empty());
  CHECK(world.drain_result("ConfigMap default/web") ==
        "it is a dependency of a Job that has finished");
}

TEST_CASE("a running copy of a divided Job is left to finish if no new cluster can take over") {
  RemovalWorld world;
  world.place("job", "placement: {replicaScheduling: {replicaSchedulingType: Divided}}", {k_job});
  REQUIRE(world.targets("once-job") == "a:1 b:1");
  CHECK(world.drain().errors.front().kind == ErrorKind::unfinished);
  world.taint("a");
  CHECK(world.targets("once-job") == "a:1 b:1");
  complete_on(world, "a");
  CHECK(world.drain().errors.empty());
  CHECK(world.targets("once-job") == "a:1 b:1");
}

TEST_CASE("Karmada's Applied from before a Job's update does not make the Job a replacement") {
  RemovalWorld world;
  world.place("job", "placement: {}", {k_job});
  world.driver.set_leader_check([] { return false; });
  const ObjectRef work = work_ref("b", "Job", "default", "once");
  world.patch(work, "spec: {preserveResourcesOnDeletion: true}");
  const auto is_replaced = [&](const std::string& job_status) {
    world.patch(work,
                "status: {conditions: [{type: Applied, status: 'True'}], manifestStatuses: "
                "[{identifier: {kind: Job, name: once}, health: Healthy, status: " +
                    job_status + "}]}",
                "status");
    bool allows = false;
    world.driver.inspect([&](View& view) {
      allows = removal::judge_replacement(view, world.binding("once-job"), "a",
                                          {.replacements = {"b"}}, {})
                   ->allows();
    });
    return allows;
  };
  CHECK(!is_replaced("{active: 1}"));
  CHECK(!is_replaced("{active: 1, succeeded: 1}"));
  CHECK(is_replaced("{active: 2}"));
  CHECK(is_replaced("{active: 1, succeeded: 3}"));
}

TEST_CASE("a running Job moves to a cluster that does not have it") {
  RemovalWorld world;
  world.place("job", k_a_before_b, {k_job});
  CHECK(world.drain().errors.empty());
  CHECK(world.objects_on("a").empty());
  CHECK(world.objects_on("b") == "Job/once");
}
