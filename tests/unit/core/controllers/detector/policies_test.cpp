#include <doctest/doctest.h>
#include <fmt/core.h>

#include "core/api/kinds.hpp"
#include "core/controllers/detector/admission.hpp"
#include "core/helper/policy_schema.hpp"
#include "kubeio/base/text.hpp"
#include "tests/unit/core/controllers/placement/fixture.hpp"

using namespace core;
using testing::object;
using testing::SchedulingWorld;

namespace {

const ObjectRef k_main{kinds::k_policy, "default", "main"};
const ObjectRef k_web{kinds::k_deployment, "default", "web"};
const ObjectRef k_web_binding{kinds::k_binding, "default", "web-deployment"};
const std::string k_on_a = "{placement: {clusterAffinity: {clusterNames: [a]}}}";
const std::string k_on_b = "{placement: {clusterAffinity: {clusterNames: [b]}}}";

Object policy_with(const std::string& fields) {
  return object(
      "{metadata: {namespace: default}, spec: {resourceSelectors: [{apiVersion: v1, "
      "kind: Secret}], " +
      fields + "}}");
}

std::string policy(const char* name, const char* selector, int priority = 0) {
  return fmt::format(
      "{{metadata: {{name: {}}}, spec: {{priority: {}, resourceSelectors: "
      "[{{apiVersion: apps/v1, kind: Deployment, {}}}]}}}}",
      name, priority, selector);
}

std::string claim_on(const Object& claimed) {
  return claimed.annotation(k_policy_name_annotation) +
         claimed.annotation(k_cluster_policy_name_annotation);
}

}  // namespace

TEST_CASE("a policy that Karmada would refuse is invalid") {
  const std::vector<std::pair<const char*, const char*>> cases = {
      {"placement: {clusterAffinity: {clusterNames: a}}", "clusterNames must be a list"},
      {"conflictResolution: overwrite", "must be Abort or Overwrite"},
      {"placement: {clusterAffinity: {}, clusterAffinities: [{affinityName: x}]}", "both"},
      {"placement: {clusterAffinities: [{affinityName: x}, {affinityName: x}]}", "of its own"},
      {"placement: {spreadConstraints: [{minGroups: 3, maxGroups: 2}]}", "maxGroups"},
      {"placement: {spreadConstraints: [{spreadByField: region}]}", "by cluster too"},
      {"placement: {spreadConstraints: [null]}", "[0] must be an object"},
      {"failover: {application: {decisionConditions: {}}}", "needs propagateDeps"},
  };
  for (const auto& [fields, words] : cases) {
    const std::string problems = kubeio::join(validate_policy(policy_with(fields)), "; ");
    CHECK_MESSAGE(problems.find(words) != std::string::npos, problems);
  }
  CHECK(validate_policy(policy_with("placement: {replicaScheduling: {}}")).empty());
  CHECK(unsupported_fields(policy_with("placement: {workloadAffinity: {}}")) ==
        std::vector<std::string>{"spec.placement.workloadAffinity"});
}

TEST_CASE("a policy gets its defaults and claims a template, whose binding is scheduled") {
  SchedulingWorld world({"a", "b"});
  world.add_deployment(4);
  world.add_policy(kinds::k_deployment, "{placement: {replicaScheduling: {}}}");
  const Object stored = *world.control_plane().get(k_main);
  CHECK(stored.text("spec.placement.replicaScheduling.replicaSchedulingType") == "Divided");
  CHECK(world.control_plane().get(k_web)->label(k_policy_id_label) == stored.uid());
  CHECK(world.binding().object.has_finalizer(k_binding_finalizer));
  CHECK(world.targets() == "a:2 b:2");
  CHECK(world.condition("Scheduled") == "Success");

  SUBCASE("a change of the template's status or of a resourceSummary causes no write") {
    const auto writes = world.steps.size();
    world.patch(k_web, "status: {replicas: 4}", "status");
    world.patch({kinds::k_cluster, "", "a"}, "status: {resourceSummary: null}", "status");
    CHECK(world.steps.size() == writes);
  }
  SUBCASE("deleting the policy removes only the claims") {
    world.remove(k_main);
    CHECK_FALSE(world.control_plane().get(k_main));
    CHECK(claim_on(*world.control_plane().get(k_web)).empty());
    CHECK(claim_on(world.binding().object).empty());
    CHECK(world.targets() == "a:2 b:2");
  }
  SUBCASE("an invalid edit of the policy leaves the binding as it is") {
    world.patch(k_main, "spec: {placement: {clusterAffinity: {clusterNames: b}}}");
    CHECK(world.has_event("InvalidPolicy"));
    CHECK(world.targets() == "a:2 b:2");
  }
  SUBCASE("an unsupported field in the policy leaves the binding as it is") {
    world.patch(k_main,
                "spec: {placement: {workloadAffinity: {}, clusterAffinity: {exclude: [a]}}}");
    CHECK(world.has_event("Unsupported"));
    CHECK(world.targets() == "a:2 b:2");
  }
  SUBCASE("a recreated template gets a new binding once the old binding is gone") {
    const std::string old_id = world.binding().id;
    world.remove(k_web);
    world.add_deployment(2);
    CHECK(world.binding().object.is_terminating());
    world.patch(k_web_binding, "metadata: {finalizers: null}");
    CHECK(world.binding().id != old_id);
    CHECK(world.targets() == "a:1 b:1");
  }
  SUBCASE("a WorkloadRebalancer moves replicas to a cluster that joined later") {
    world.control_plane().put(kinds::k_cluster, testing::cluster_object("c"));
    world.settle();
    CHECK(world.binding().clusters.size() == 2);
    const ResourceType type{"apps.karmada.io/v1alpha1", "WorkloadRebalancer",
                            "workloadrebalancers"};
    world.create(type, R"({metadata: {name: r}, spec: {ttlSecondsAfterFinished: 60, workloads: [
      {apiVersion: apps/v1, kind: Deployment, namespace: default, name: web}, {kind: X, name: y}]}})");
    CHECK(world.binding().clusters.size() == 3);
    const Object done = *world.control_plane().get({type, "", "r"});
    const auto results = kubeio::items_at(done.json(), "status.observedWorkloads");
    CHECK(kubeio::text_at(*results.at(0), "reason") == "ReferencedBindingNotFound");
    CHECK(kubeio::text_at(*results.at(1), "result") == "Successful");
    world.loop.run_for(1min);
    CHECK_FALSE(world.control_plane().get({type, "", "r"}));
  }
}

TEST_CASE("policies claim a template in order of precedence, and a later one does not preempt") {
  SchedulingWorld world({"a"});
  world.create(kinds::k_cluster_policy, policy("global", "name: web", 9));
  world.create(kinds::k_policy, policy("z-any", "name: ''"));
  world.create(kinds::k_policy, policy("y-any", "name: ''"));
  world.create(kinds::k_policy, policy("z-named", "name: web"));
  world.create(kinds::k_policy, policy("z-urgent", "name: ''", 1));
  world.add_deployment(1);
  for (const char* name : {"z-urgent", "z-named", "y-any", "z-any"}) {
    CHECK(claim_on(world.binding().object) == name);
    world.remove({kinds::k_policy, "default", name});
  }
  world.create(kinds::k_policy, policy("late", "name: web", 99));
  CHECK(claim_on(*world.control_plane().get(k_web)) == "global");
}

TEST_CASE("a Lazy policy takes effect when the template changes") {
  SchedulingWorld world({"a", "b"});
  world.add_deployment(1);
  world.add_policy(kinds::k_deployment, "{activationPreference: Lazy, " + k_on_a.substr(1));
  CHECK(world.targets().empty());
  world.patch(k_web, "metadata: {labels: {v: '1'}}");
  CHECK(world.targets() == "a:1");
  world.patch(k_main, "spec: " + k_on_b);
  world.patch(k_web, "status: {replicas: 1}", "status");
  CHECK(world.targets() == "a:1");
  world.patch(k_web, "spec: {paused: true}");
  CHECK(world.targets() == "b:1");
}

TEST_CASE("a template is scheduled once the control plane and a cluster serve its kind") {
  SchedulingWorld world({"a"});
  const ResourceType widget{"example.com/v1", "Widget", "widgets", true};
  world.add_policy(widget, k_on_a);
  world.control_plane().discovery.resources.push_back({widget});
  world.loop.run_for(5s);
  world.create(widget, "metadata: {name: w}");
  world.create(widget, "metadata: {name: w, namespace: kube-system}");
  CHECK(world.condition("Scheduled", "w-widget") == "NoClusterFit");
  world.patch(
      {kinds::k_cluster, "", "a"},
      "status: {apiEnablements: [{groupVersion: example.com/v1, resources: [{kind: Widget}]}]}",
      "status");
  CHECK(world.targets("w-widget") == "a");
  CHECK(world.control_plane().list({.type = kinds::k_binding}).size() == 1);
}

TEST_CASE("an unschedulable workload is scheduled once a cluster has enough resources") {
  SchedulingWorld world({"a"});
  std::string affinity;
  SUBCASE("the policy allows any cluster") {}
  SUBCASE("the policy names the cluster") {
    affinity = ", clusterAffinity: {clusterNames: [a]}";
  }
  world.add_policy(
      kinds::k_deployment,
      "{placement: {replicaScheduling: {replicaDivisionPreference: Aggregated}" + affinity + "}}");
  world.add_deployment(150);
  CHECK(world.condition("Scheduled") == "Unschedulable");
  world.patch({kinds::k_cluster, "", "a"},
              "status: {resourceSummary: {allocatable: {pods: '200'}}}", "status");
  CHECK(world.targets() == "a:150");
}

TEST_CASE("a binding that names another scheduler is not scheduled") {
  SchedulingWorld world({"a"});
  world.add_policy(kinds::k_deployment, "{schedulerName: other}");
  world.add_deployment(1);
  CHECK(world.targets().empty());
  CHECK(world.condition("Scheduled").empty());
}

TEST_CASE("a dependency is propagated to its workload's clusters for as long as it is needed") {
  SchedulingWorld world({"a", "b"});
  world.add_policy(kinds::k_deployment, "{propagateDeps: true, " + k_on_a.substr(1));
  world.add_deployment(1, "{volumes: [{name: v, configMap: {name: conf}}]}");
  world.create(kinds::k_config_map, "metadata: {name: conf}");
  const auto places = [&] {
    return testing::text_of(world.binding("conf-configmap").destinations());
  };
  CHECK(places() == "a:1");
  world.patch(k_main, "spec: " + k_on_b);
  CHECK(places() == "b:1");

  SUBCASE("the workload no longer mounts the ConfigMap") {
    world.patch(k_web, "spec: {template: {spec: {volumes: null}}}");
  }
  SUBCASE("the workload is deleted") {
    world.remove(k_web);
    CHECK_FALSE(world.binding().object.has_finalizer(k_dependencies_finalizer));
  }
  CHECK(places().empty());
}
