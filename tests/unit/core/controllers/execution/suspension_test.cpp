#include <doctest/doctest.h>

#include "core/api/kinds.hpp"
#include "core/api/work.hpp"
#include "tests/unit/core/controllers/running_core.hpp"

using namespace core;
using testing::placed_on;

namespace {

const ObjectRef k_weighted_deployment{kinds::k_deployment, "default", "web"};
const ObjectRef k_mounted{kinds::k_config_map, "default", "settings"};
const std::string k_suspend_m1 = "suspension: {dispatchingOnClusters: {clusterNames: [m1]}}";

/// A Deployment whose replicas are divided 1:3 between m1 and m2, with a ConfigMap as a dependency.
struct SuspensionWorld : testing::RunningCore {
  SuspensionWorld() {
    create(kinds::k_config_map, "metadata: {name: settings}");
    create(kinds::k_deployment, R"(
metadata: {name: web}
spec: {replicas: 4, template: {spec: {volumes: [{configMap: {name: settings}}]}}})");
    add_policy(kinds::k_deployment, R"(propagateDeps: true, placement: {replicaScheduling: {
      replicaSchedulingType: Divided, replicaDivisionPreference: Weighted,
      weightPreference: {staticWeightList: [{targetCluster: {clusterNames: [m1]}, weight: 1},
                                            {targetCluster: {clusterNames: [m2]}, weight: 3}]}}})");
    REQUIRE(binding_of(k_weighted_deployment).clusters ==
            std::vector<TargetCluster>{{"m1", 1}, {"m2", 3}});
    before = copy_on("m1", k_weighted_deployment).meta().resource_version +
             copy_on("m1", k_mounted).uid();
  }

  std::string on_m1() {
    return server("m1").get(k_weighted_deployment).value_or(Object()).meta().resource_version +
           uid_on("m1", k_mounted);
  }

  std::string before;
};

}  // namespace

TEST_CASE_FIXTURE(SuspensionWorld,
                  "a suspended copy and its dependency stay when the binding drops the cluster") {
  SUBCASE("the workload is scaled down") {
    edit_policy(k_suspend_m1);
    patch("hub", k_weighted_deployment, "spec: {replicas: 1}");
  }
  SUBCASE("all dispatching is suspended, and no cluster fits") {
    edit_policy("suspension: {dispatching: true}");
    edit_policy(placed_on("nowhere"));
  }
  SUBCASE("one edit of the policy both suspends and drops the cluster") {
    edit_policy(k_suspend_m1 + ", " + placed_on("m2"));
  }
  REQUIRE(binding_of(k_weighted_deployment).destination("m1") == nullptr);
  patch("hub", k_weighted_deployment, "spec: {template: {spec: {volumes: null}}}");
  restart();
  settle(2min);
  CHECK(on_m1() == before);
  CHECK(read_work(work_of("m1", k_weighted_deployment).value_or(Object())).suspended);

  edit_policy("suspension: null");
  CHECK(on_m1().empty());
  CHECK_FALSE(work_of("m1", k_weighted_deployment));
}

TEST_CASE_FIXTURE(SuspensionWorld,
                  "a suspended copy on a dropped cluster is deleted with its template") {
  edit_policy(k_suspend_m1);
  patch("hub", k_weighted_deployment, "spec: {replicas: 1}");
  REQUIRE(on_m1() == before);
  remove("hub", k_weighted_deployment);
  CHECK(on_m1().empty());
}
