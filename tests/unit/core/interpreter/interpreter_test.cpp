#include <doctest/doctest.h>
#include <fmt/core.h>

#include "core/helper/json_edit.hpp"
#include "core/interpreter/kind_interpreter.hpp"
#include "tests/unit/core/world.hpp"

using namespace core;
using kubeio::to_text;
using testing::object;

namespace {

const std::string k_flink = "flink.apache.org/v1beta1 FlinkDeployment";

struct Subject {
  /// `type` is "APIVERSION KIND", and `fields` are the object's other top-level fields in YAML.
  Subject(const std::string& type, const std::string& fields) {
    const std::string version = type.substr(0, type.find(' '));
    const std::string kind = type.substr(type.find(' ') + 1);
    interpreter = built_in_interpreter(version, kind);
    resource = object("{apiVersion: " + version + ", kind: " + kind +
                      ", metadata: {namespace: s, generation: 2}, " + fields + "}");
  }

  Interpreter interpreter;
  Object resource;
};

std::string canonical(const std::string& yaml) {
  return to_text(object(yaml).json());
}

}  // namespace

TEST_CASE("the built-in interpreter reads a workload's replicas and their requirements") {
  const struct {
    std::string type, fields;
    int count;
    std::string needs;
  } cases[] = {
      {"apps/v1 Deployment", "spec: {replicas: 3}", 3, "null"},
      {"batch/v1 Job", "spec: {parallelism: 5, completions: 2}", 2, "null"},
      {"v1 Pod",
       "spec: {nodeSelector: {a: b}, overhead: {cpu: 100m}, containers: [{resources: {requests: "
       "{cpu: 200m, memory: 1Mi}}}], initContainers: [{resources: {limits: {cpu: 1}}}]}",
       1, "{nodeClaim: {nodeSelector: {a: b}}, resourceRequest: {cpu: 1100m, memory: 1Mi}}"},
      {k_flink,
       "spec: {job: {parallelism: 5}, flinkConfiguration: {taskmanager.numberOfTaskSlots: '2'}, "
       "jobManager: {resource: {cpu: 0.5, memory: 2Gi}}, taskManager: {resource: {cpu: 1}}}",
       4, "{namespace: s, resourceRequest: {cpu: '1', memory: 2Gi}}"},
  };
  for (const auto& one : cases) {
    const Subject subject(one.type, one.fields);
    const auto replicas = subject.interpreter.replicas(subject.resource);
    REQUIRE(replicas);
    CHECK(replicas->count == one.count);
    CHECK(to_text(replicas->requirements ? replicas->requirements->json() : Json()) ==
          canonical(one.needs));
  }
  CHECK_FALSE(Subject("apps/v1 DaemonSet", "spec: {}").interpreter.replicas);
}

TEST_CASE("a kind has its built-in operations only in its own group and version") {
  const auto operations = [](const std::string& type) {
    const Interpreter one = Subject(type, "spec: {}").interpreter;
    return fmt::format("{}{}{}{}{}{}{}", one.replicas ? " replicas" : "",
                       one.revise_replicas ? " revise" : "", one.dependencies ? " deps" : "",
                       one.retain ? " retain" : "", one.is_healthy ? " health" : "",
                       one.reflect_status ? " reflect" : "", one.aggregate_status ? " sum" : "");
  };
  const std::string cases[][2] = {
      {"apps/v1 Deployment", " replicas revise deps retain health reflect sum"},
      {"apps/v1 ReplicaSet", " replicas revise deps health reflect sum"},
      {"apps/v1 StatefulSet", " replicas revise deps health reflect sum"},
      {"apps/v1 DaemonSet", " deps health reflect sum"},
      {"apps/v1 Other", " replicas revise deps"},
      {"apps/v1 ControllerRevision", ""},
      {"batch/v1 Job", " replicas revise deps retain reflect sum"},
      {"batch/v1 CronJob", " deps sum"},
      {"v1 Pod", " replicas revise deps retain health sum"},
      {"v1 Service", " retain health reflect sum"},
      {"v1 ServiceAccount", " retain"},
      {"v1 Secret", " retain"},
      {"v1 PersistentVolume", " retain sum"},
      {"v1 PersistentVolumeClaim", " retain health sum"},
      {"networking.k8s.io/v1 Ingress", " deps health sum"},
      {"policy/v1 PodDisruptionBudget", " health reflect sum"},
      {"autoscaling/v2 HorizontalPodAutoscaler", " reflect sum"},
      {"autoscaling/v1 HorizontalPodAutoscaler", ""},
      {"rbac.authorization.k8s.io/v1 ClusterRole", " retain"},
      {"serving.knative.dev/v1 Service", ""},
      {k_flink, " replicas deps health reflect sum"},
  };
  for (const auto& one : cases) {
    CAPTURE(one[0]);
    CHECK(operations(one[0]) == one[1]);
  }
}

TEST_CASE("the built-in interpreter finds an object's dependencies") {
  const std::string pod =
      "{spec: {serviceAccountName: default, containers: [{envFrom: [{secretRef: {name: a}}]}], "
      "volumes: [{configMap: {name: b}}, {persistentVolumeClaim: {claimName: c}}]}}";
  const std::string cases[][3] = {
      {"apps/v1 Deployment", "spec: {template: " + pod + "}",
       "Secret/a ConfigMap/b PersistentVolumeClaim/c "},
      {"apps/v1 StatefulSet",
       "spec: {volumeClaimTemplates: [{metadata: {name: c}}], template: " + pod + "}",
       "Secret/a ConfigMap/b "},
      {"networking.k8s.io/v1 Ingress", "spec: {tls: [{secretName: t}, {}]}", "Secret/t "},
      {k_flink, "spec: {serviceAccount: flink, taskManager: {podTemplate: " + pod + "}}",
       "ServiceAccount/flink Secret/a ConfigMap/b PersistentVolumeClaim/c "},
  };
  for (const auto& [type, fields, wanted] : cases) {
    const Subject subject(type, fields);
    const auto dependencies = subject.interpreter.dependencies(subject.resource).value();
    std::string found;
    for (const Dependency& one : dependencies) {
      found += one.kind + "/" + one.name + " ";
    }
    CHECK(found == wanted);
  }
}

TEST_CASE("the built-in interpreter retains the fields that the member sets") {
  const std::string cases[][4] = {
      {"v1 Service", "spec: {type: NodePort, ports: [{name: a}, {name: b, nodePort: 2}]}",
       "spec: {clusterIP: ip, ports: [{name: b, nodePort: 8}, {name: a, nodePort: 9}]}",
       "spec: {type: NodePort, clusterIP: ip, ports: [{name: a, nodePort: 9}, {name: b, nodePort: "
       "2}]}"},
      {"v1 Service", "spec: {type: ExternalName}", "spec: {clusterIP: ip}",
       "spec: {type: ExternalName}"},
      {"v1 ServiceAccount", "secrets: [{name: a}]", "secrets: [{name: b}, {name: a}]",
       "secrets: [{name: a}, {name: b}]"},
      {"apps/v1 Deployment", "spec: {replicas: 1}", "spec: {replicas: 7}", "spec: {replicas: 1}"},
      {"apps/v1 Deployment",
       "metadata: {labels: {resourcetemplate.karmada.io/retain-replicas: 'true'}}",
       "spec: {replicas: 7}", "spec: {replicas: 7}"},
      {"v1 PersistentVolumeClaim", "spec: {}", "spec: {volumeName: v}", "spec: {volumeName: v}"},
      {"v1 PersistentVolumeClaim", "spec: {}", "spec: {storageClassName: s}",
       "spec: {storageClassName: s}"},
  };
  for (const auto& [type, manifest, live, wanted] : cases) {
    const Subject subject(type, live);
    Json desired = object(manifest).json();
    REQUIRE(subject.interpreter.retain(desired, subject.resource));
    desired.erase("metadata");
    CHECK(to_text(without_nulls(desired)) == canonical(wanted));
  }
}

TEST_CASE("the built-in interpreter tells whether an object is healthy") {
  const std::string rolled = "spec: {replicas: 2}, status: {updatedReplicas: 2, ";
  const struct {
    std::string type, fields;
    bool healthy;
  } cases[] = {
      {"apps/v1 Deployment", rolled + "observedGeneration: 2, availableReplicas: 2}", true},
      {"apps/v1 Deployment", rolled + "observedGeneration: 1, availableReplicas: 2}", false},
      {"apps/v1 StatefulSet", rolled + "observedGeneration: 2, availableReplicas: 1}", false},
      {"v1 Service", "spec: {type: ClusterIP}", true},
      {"v1 Service", "spec: {type: LoadBalancer}", false},
      {"networking.k8s.io/v1 Ingress", "status: {loadBalancer: {ingress: [{ip: a}]}}", true},
      {"v1 Pod", "status: {phase: Running}", false},
      {"v1 Pod", "status: {phase: Succeeded}", true},
      {k_flink, "spec: {job: {}}, status: {jobStatus: {state: RUNNING}}", true},
      {k_flink, "status: {observedGeneration: 1, jobStatus: {state: RUNNING}}", false},
      {k_flink, "spec: {job: {}}, status: {jobStatus: {state: FAILED}}", false},
      {k_flink, "spec: {job: {}}, status: {jobManagerDeploymentStatus: READY}", false},
      {k_flink, "status: {jobManagerDeploymentStatus: READY}", true},
      {k_flink, "spec: {job: {state: suspended}}, status: {lifecycleState: SUSPENDED}", true},
  };
  for (const auto& one : cases) {
    CAPTURE(one.fields);
    const Subject subject(one.type, one.fields);
    CHECK(subject.interpreter.is_healthy(subject.resource).value() == one.healthy);
  }
}

TEST_CASE("the members' statuses are aggregated into the template's status") {
  const std::string current = "{status: {replicas: 2, resourceTemplateGeneration: 2}}";
  const std::string cases[][4] = {
      {"apps/v1 Deployment", "status: {}", "[" + current + ", " + current + "]",
       "{replicas: 4, observedGeneration: 2}"},
      {"apps/v1 Deployment", "status: {observedGeneration: 1}", "[" + current + ", {}]",
       "{replicas: 2, observedGeneration: 1}"},
      {"v1 Service", "spec: {type: LoadBalancer}",
       "[{status: {loadBalancer: {ingress: [{ip: b}, {ip: a}]}}},"
       " {status: {loadBalancer: {ingress: [{ip: a}, {hostname: h}]}}}]",
       "loadBalancer: {ingress: [{hostname: h}, {ip: a}, {ip: b}]}"},
      {"v1 Pod", "status: {}", "[{status: {phase: Running}}, {}]", "phase: Pending"},
      {"batch/v1 Job", "status: {}",
       "[{status: {active: 1, startTime: b}}, {status: {succeeded: 1, startTime: a, conditions: "
       "[{type: Complete, status: 'True'}]}}]",
       "{active: 1, succeeded: 1, startTime: a}"},
      {k_flink, "status: {}",
       "[{health: Healthy, status: {error: a}}, {health: Unhealthy, status: {error: b}}]",
       "error: a"},
  };
  for (const auto& [type, fields, reports, wanted] : cases) {
    const Subject subject(type, fields);
    const auto status =
        subject.interpreter.aggregate_status(subject.resource, object(reports).json(), {});
    CHECK(to_text(without_zeros(status.value())) == canonical(wanted));
  }
}

TEST_CASE("each status field that Karmada aggregates is reflected and aggregated") {
  const std::string metadata =
      "metadata: {generation: 5, annotations: {resourcetemplate.karmada.io/generation: '2'}}";
  const std::string ended = "conditions: [{type: Complete, status: 'True'}]";
  const std::string epoch = kubeio::format_time({});
  const std::string held =
      "status: 'True', lastProbeTime: '" + epoch + "', lastTransitionTime: '" + epoch + "'";
  const struct {
    std::string type, first, second, wanted;
  } cases[] = {
      {"apps/v1 Deployment",
       "observedGeneration: 5, replicas: 1, readyReplicas: 2, updatedReplicas: 3, "
       "availableReplicas: 4, unavailableReplicas: 5",
       "",
       "observedGeneration: 2, replicas: 2, readyReplicas: 4, updatedReplicas: 6, "
       "availableReplicas: 8, unavailableReplicas: 10"},
      {"apps/v1 ReplicaSet",
       "observedGeneration: 5, replicas: 1, readyReplicas: 2, availableReplicas: 3", "",
       "observedGeneration: 2, replicas: 2, readyReplicas: 4, availableReplicas: 6"},
      {"apps/v1 StatefulSet",
       "observedGeneration: 5, replicas: 1, readyReplicas: 2, updatedReplicas: 3, "
       "availableReplicas: 4, currentReplicas: 5",
       "",
       "observedGeneration: 2, replicas: 2, readyReplicas: 4, updatedReplicas: 6, "
       "availableReplicas: 8, currentReplicas: 10"},
      {"apps/v1 StatefulSet", "observedGeneration: 5, replicas: 1", "observedGeneration: 4",
       "replicas: 1"},
      {"apps/v1 DaemonSet",
       "observedGeneration: 5, currentNumberScheduled: 1, desiredNumberScheduled: 2, "
       "numberAvailable: 3, numberMisscheduled: 4, numberReady: 5, updatedNumberScheduled: 6, "
       "numberUnavailable: 7",
       "",
       "observedGeneration: 2, currentNumberScheduled: 2, desiredNumberScheduled: 4, "
       "numberAvailable: 6, numberMisscheduled: 8, numberReady: 10, updatedNumberScheduled: 12, "
       "numberUnavailable: 14"},
      {"batch/v1 Job", "active: 1, succeeded: 2, failed: 3, startTime: a", "",
       "active: 2, succeeded: 4, failed: 6, startTime: a"},
      {"batch/v1 Job", "startTime: b, completionTime: d, " + ended,
       "startTime: a, completionTime: c, " + ended,
       "startTime: a, completionTime: d, conditions: [{type: Complete, reason: Completed, message: "
       "Job completed, " +
           held +
           "}, {type: SuccessCriteriaMet, reason: CompletionsReached, message: All member clusters "
           "have met success criteria, " +
           held + "}]"},
      {"batch/v1 CronJob", "active: [{name: a}], lastScheduleTime: b, lastSuccessfulTime: a",
       "active: [{name: b}], lastScheduleTime: c",
       "active: [{name: a}, {name: b}], lastScheduleTime: c, lastSuccessfulTime: a"},
      {"v1 Pod",
       "phase: Succeeded, initContainerStatuses: [{name: i, state: {waiting: {reason: r}}}]",
       "phase: Running, containerStatuses: [{name: c, ready: true}]",
       "phase: Running, containerStatuses: [{ready: true}], initContainerStatuses: [{state: "
       "{waiting: {reason: r}}}]"},
      {"v1 Service", "loadBalancer: {ingress: [{ip: a}, {ip: a, ipMode: VIP}]}", "",
       "loadBalancer: {ingress: [{ip: a, ipMode: VIP}, {ip: a}]}"},
      {"networking.k8s.io/v1 Ingress",
       "loadBalancer: {ingress: [{ip: a, ports: [{port: 443, error: e}, {port: 80}]}]}",
       "loadBalancer: {ingress: [{ip: a, ports: [{port: 80}, {port: 443}]}]}",
       "loadBalancer: {ingress: [{ip: a, ports: [{port: 80}, {port: 443}, {port: 443, error: "
       "e}]}]}"},
      {"v1 PersistentVolume", "phase: Bound", "phase: Available", "phase: Available"},
      {"v1 PersistentVolumeClaim", "phase: Bound", "phase: Lost", "phase: Lost"},
      {"policy/v1 PodDisruptionBudget",
       "currentHealthy: 1, desiredHealthy: 2, expectedPods: 3, disruptionsAllowed: 4, "
       "disruptedPods: {p: t}",
       "",
       "currentHealthy: 2, desiredHealthy: 4, expectedPods: 6, disruptionsAllowed: 8, "
       "disruptedPods: {m0/p: t, m1/p: t}"},
      {"autoscaling/v2 HorizontalPodAutoscaler", "currentReplicas: 1, desiredReplicas: 2", "",
       "currentReplicas: 2, desiredReplicas: 4"},
  };
  for (const auto& one : cases) {
    CAPTURE(one.type);
    const Subject subject(one.type, "spec: {type: LoadBalancer}");
    Json reports = Json::array();
    for (const std::string& status : {one.first, one.second.empty() ? one.first : one.second}) {
      const Object live = object(
          fmt::format("{{{}, spec: {{type: LoadBalancer}}, status: {{{}}}}}", metadata, status));
      const auto& reflect = subject.interpreter.reflect_status;
      reports.push_back({{"clusterName", fmt::format("m{}", reports.size())},
                         {"status", reflect ? reflect(live).value() : live.json()["status"]}});
    }
    const auto status = subject.interpreter.aggregate_status(subject.resource, reports, {});
    CHECK(to_text(without_zeros(status.value())) == canonical("{" + one.wanted + "}"));
  }
}

TEST_CASE("with karmada-agent's status, a StatefulSet's observedGeneration waits for health") {
  const auto observed = [](const std::string& health, const std::string& template_generation) {
    const Subject subject("apps/v1 StatefulSet", "status: {observedGeneration: 1}");
    const Object reports =
        object("[{health: " + health + ", status: {generation: 5, resourceTemplateGeneration: " +
               template_generation + "}}]");
    return kubeio::integer_at(
        subject.interpreter.aggregate_status(subject.resource, reports.json(), {}).value(),
        "observedGeneration");
  };
  CHECK(observed("Healthy", "2") == 2);
  CHECK(observed("Unhealthy", "2") == 1);
  CHECK(observed("Healthy", "1") == 1);
}

TEST_CASE("a customization's scripts replace single operations of the built-in interpreter") {
  const auto customization = [](const std::string& name, const std::string& count) {
    return object("metadata: {name: " + name + R"(}
spec:
  customizations:
    replicaResource:
      luaScript: "function GetReplicas(o) return )" +
                  count + R"(, {resourceRequest = {cpu = 0.5}} end"
    healthInterpretation: {luaScript: "function InterpretHealth(o) return 1 end"}
    dependencyInterpretation:
      luaScript: "function GetDependencies(o) return {{apiVersion = 'v1', kind = 'K', name = 'n'}} end")");
  };
  Subject subject("apps/v1 Deployment", "spec: {size: 4}");
  add_scripts(subject.interpreter, {customization("a", "o.spec.size"), customization("b", "9")},
              [](const LuaCall& call, const std::string& /*name*/) { return run_lua(call); });
  const auto replicas = subject.interpreter.replicas(subject.resource).value();
  CHECK(replicas.count == 4);
  CHECK(replicas.requirements.value().text("resourceRequest.cpu") == "500m");
  CHECK(subject.interpreter.dependencies(subject.resource).value().size() == 2);
  CHECK(
      subject.interpreter.is_healthy(subject.resource).error().cause ==
      "InterpretHealth of ResourceInterpreterCustomization a failed: it must return true or false");
}
