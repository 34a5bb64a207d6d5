// InterpretHealth and ReflectStatus for Kubernetes' own kinds. Karmada's counterparts are its
// native interpreter's healthy.go and reflectstatus.go.

#include <algorithm>
#include <array>
#include <cstdlib>
#include <string_view>

#include "core/api/condition.hpp"
#include "core/api/well_known_labels.hpp"
#include "core/helper/json_edit.hpp"
#include "core/interpreter/kind_interpreter.hpp"

namespace core {
namespace {

using kubeio::at;
using kubeio::integer_at;
using Keys = std::initializer_list<const char*>;

std::int64_t counter(const Object& live, const char* key) {
  return integer_at(at(live.json(), "status"), key);
}

bool is_observed(const Object& live) {
  return counter(live, "observedGeneration") == live.meta().generation;
}

bool is_rolled_out(const Object& live) {
  return is_observed(live) &&
         counter(live, "updatedReplicas") >= integer_at(live.json(), "spec.replicas") &&
         counter(live, "availableReplicas") >= counter(live, "updatedReplicas");
}

bool is_replica_set_healthy(const Object& live) {
  return is_observed(live) &&
         counter(live, "availableReplicas") >= integer_at(live.json(), "spec.replicas");
}

bool is_daemon_set_healthy(const Object& live) {
  return is_observed(live) &&
         counter(live, "updatedNumberScheduled") >= counter(live, "desiredNumberScheduled") &&
         counter(live, "numberAvailable") >= counter(live, "updatedNumberScheduled");
}

bool has_address(const Object& live) {
  const auto points = kubeio::items_at(live.json(), "status.loadBalancer.ingress");
  return std::any_of(points.begin(), points.end(), [](const Json* point) {
    return !kubeio::text_at(*point, "ip").empty() || !kubeio::text_at(*point, "hostname").empty();
  });
}

bool is_load_balancer(const Object& service) {
  return service.text("spec.type") == "LoadBalancer";
}

bool is_pod_healthy(const Object& live) {
  const auto ready = find_condition(live, "Ready");
  return live.text("status.phase") == "Succeeded" ||
         (live.text("status.phase") == "Running" && ready && ready->status == "True");
}

/// Copies counters from the status as Go would write them: those in `optional` are omitted when
/// they are zero, and those in `always` are not.
Json counters(const Object& live, Keys optional, Keys always) {
  Json report = without_zeros(pick(at(live.json(), "status"), optional));
  for (const char* key : always) {
    report[key] = counter(live, key);
  }
  return report;
}

Json workload_report(const Object& live, Keys optional, Keys always) {
  Json report = counters(live, optional, always);
  report.update(without_zeros(
      {{"generation", live.meta().generation},
       {"resourceTemplateGeneration",
        std::strtoll(live.annotation(k_template_generation_annotation).c_str(), nullptr, 10)}}));
  return report;
}

Json report_deployment(const Object& live) {
  return workload_report(live,
                         {"observedGeneration", "replicas", "updatedReplicas", "readyReplicas",
                          "availableReplicas", "unavailableReplicas"},
                         {});
}

Json report_replica_set(const Object& live) {
  return workload_report(live, {"observedGeneration", "readyReplicas", "availableReplicas"},
                         {"replicas"});
}

Json report_stateful_set(const Object& live) {
  return workload_report(
      live, {"observedGeneration", "currentReplicas", "readyReplicas", "updatedReplicas"},
      {"replicas", "availableReplicas"});
}

Json report_daemon_set(const Object& live) {
  return workload_report(
      live,
      {"observedGeneration", "updatedNumberScheduled", "numberAvailable", "numberUnavailable"},
      {"currentNumberScheduled", "desiredNumberScheduled", "numberMisscheduled", "numberReady"});
}

Json report_job(const Object& live) {
  return pick(at(live.json(), "status"),
              {"active", "succeeded", "failed", "conditions", "startTime", "completionTime"});
}

Json report_service(const Object& live) {
  return is_load_balancer(live) ? pick(at(live.json(), "status"), {"loadBalancer"}) : Json();
}

Json report_disruption_budget(const Object& live) {
  return counters(live, {"disruptedPods"},
                  {"disruptionsAllowed", "currentHealthy", "desiredHealthy", "expectedPods"});
}

Json report_autoscaler(const Object& live) {
  Json report = counters(live, {"currentReplicas"}, {"desiredReplicas"});
  report["currentMetrics"] = nullptr;
  return report;
}

struct StatusInterpreter {
  std::string_view api_version;
  std::string_view kind;
  bool (*is_healthy)(const Object&);
  Json (*report)(const Object&);
};

constexpr auto k_status_interpreters = std::to_array<StatusInterpreter>({
    {"apps/v1", "Deployment", is_rolled_out, report_deployment},
    {"apps/v1", "StatefulSet", is_rolled_out, report_stateful_set},
    {"apps/v1", "ReplicaSet", is_replica_set_healthy, report_replica_set},
    {"apps/v1", "DaemonSet", is_daemon_set_healthy, report_daemon_set},
    {"batch/v1", "Job", nullptr, report_job},
    {"v1", "Pod", is_pod_healthy, nullptr},
    {"v1", "Service",
     [](const Object& live) { return !is_load_balancer(live) || has_address(live); },
     report_service},
    {"v1", "PersistentVolumeClaim",
     [](const Object& live) { return live.text("status.phase") == "Bound"; }, nullptr},
    {"networking.k8s.io/v1", "Ingress", has_address, nullptr},
    {"policy/v1", "PodDisruptionBudget",
     [](const Object& live) {
       return counter(live, "currentHealthy") >= counter(live, "desiredHealthy");
     },
     report_disruption_budget},
    {"autoscaling/v2", "HorizontalPodAutoscaler", nullptr, report_autoscaler},
});

}  // namespace

void add_native_health(Interpreter& interpreter, const std::string& api_version,
                       const std::string& kind) {
  for (const StatusInterpreter& entry : k_status_interpreters) {
    if (entry.api_version == api_version && entry.kind == kind) {
      interpreter.is_healthy = entry.is_healthy;
      interpreter.reflect_status = entry.report;
    }
  }
}

}  // namespace core
