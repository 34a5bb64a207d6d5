// The built-in interpreters for Kubernetes' own kinds: the rules for each operation, and then the
// table that says which kind has which. Karmada's counterpart is its native interpreter.

#include <algorithm>
#include <cstdlib>
#include <map>
#include <optional>
#include <utility>

#include "core/api/condition.hpp"
#include "core/api/well_known_labels.hpp"
#include "core/helper/json_edit.hpp"
#include "core/interpreter/kind_interpreter.hpp"
#include "core/interpreter/native_aggregate_status.hpp"
#include "core/interpreter/pod_spec.hpp"

namespace core {
namespace {

using native::Counters;

// GetReplicas and GetDependencies

std::int64_t count_spec_replicas(const Object& workload) {
  return integer_at(workload.json(), "spec.replicas");
}

std::int64_t count_job_replicas(const Object& job) {
  const auto parallelism = integer_at(job.json(), "spec.parallelism");
  return std::min(parallelism, integer_at(job.json(), "spec.completions", parallelism));
}

std::vector<Dependency> workload_dependencies(const Object& workload, const char* path) {
  auto found = pod_dependencies(at(workload.json(), path), workload.ns());
  // The StatefulSet controller creates these claims, one for each Pod, so they are not
  // dependencies.
  for (const Json* claim : items_at(workload.json(), "spec.volumeClaimTemplates")) {
    std::erase_if(found, [&](const Dependency& one) {
      return one.kind == "PersistentVolumeClaim" && one.name == text_at(*claim, "metadata.name");
    });
  }
  return found;
}

std::vector<Dependency> ingress_dependencies(const Object& ingress) {
  std::vector<Dependency> found;
  for (const Json* tls : items_at(ingress.json(), "spec.tls")) {
    if (std::string name = text_at(*tls, "secretName"); !name.empty()) {
      found.push_back({"v1", "Secret", ingress.ns(), std::move(name)});
    }
  }
  return found;
}

// Retain: the fields that a member sets itself, and that an update must keep

bool has_same_name(const Json& a, const Json& b) {
  return text_at(a, "name") == text_at(b, "name");
}

/// Copies a field into each item of a list in `spec`, from the live item of the same name.
void copy_into_items(Json& desired, const Json& live, const char* list, const char* key,
                     bool overwrite) {
  if (!at(at(desired, "spec"), list).is_array()) {
    return;
  }
  for (Json& item : desired["spec"][list]) {
    for (const Json* theirs : items_at(at(live, "spec"), list)) {
      if (has_same_name(item, *theirs) && (overwrite || !kubeio::has(item, key))) {
        copy_at(item, *theirs, "", key);
      }
    }
  }
}

void retain_service(Json& desired, const Json& live) {
  const std::string type = text_at(desired, "spec.type");
  if (type != "ExternalName") {
    copy_at(desired, live, "spec", "clusterIP");
    copy_at(desired, live, "spec", "clusterIPs");
  }
  if (type == "NodePort" || type == "LoadBalancer") {
    copy_into_items(desired, live, "ports", "nodePort", false);
  }
  if (type == "LoadBalancer" && text_at(desired, "spec.externalTrafficPolicy") == "Local") {
    copy_at(desired, live, "spec", "healthCheckNodePort");
  }
}

void retain_account(Json& desired, const Json& live) {
  for (const char* list : {"secrets", "imagePullSecrets"}) {
    Json all = at(desired, list).is_array() ? desired[list] : Json::array();
    for (const Json* theirs : items_at(live, list)) {
      const auto is_same = [&](const Json& ours) { return has_same_name(ours, *theirs); };
      if (std::none_of(all.begin(), all.end(), is_same)) {
        all.push_back(*theirs);
      }
    }
    desired[list] = all.empty() ? Json() : std::move(all);
  }
}

void retain_pod(Json& desired, const Json& live) {
  for (const char* key : {"nodeName", "serviceAccountName", "volumes"}) {
    copy_at(desired, live, "spec", key);
  }
  copy_into_items(desired, live, "containers", "volumeMounts", true);
  copy_into_items(desired, live, "initContainers", "volumeMounts", true);
}

void retain_volume(Json& desired, const Json& live) {
  copy_at(desired, live, "spec", "claimRef");
}

/// Keeps the bound volume, and also the StorageClass if the manifest names none. The member may
/// assign its default class after the claim was created, and the field is immutable once set.
void retain_claim(Json& desired, const Json& live) {
  copy_at(desired, live, "spec", "volumeName");
  if (!kubeio::has(desired, "spec.storageClassName")) {
    copy_at(desired, live, "spec", "storageClassName");
  }
}

void retain_job(Json& desired, const Json& live) {
  copy_at(desired, live, "spec.selector", "matchLabels");
  copy_at(desired, live, "spec.template.metadata", "labels");
}

void retain_deployment(Json& desired, const Json& live) {
  if (kubeio::map_at(desired, "metadata.labels")[k_retain_replicas_label] == "true") {
    copy_at(desired, live, "spec", "replicas");
  }
}

void retain_secret(Json& desired, const Json& live) {
  if (text_at(desired, "type") == "kubernetes.io/service-account-token") {
    copy_at(desired, live, "", "data");
  }
}

/// The member's controller fills in the rules of an aggregated ClusterRole, and would overwrite any
/// others.
void retain_cluster_role(Json& desired, const Json& live) {
  if (kubeio::has(desired, "aggregationRule")) {
    desired["rules"] = at(live, "rules");
  }
}

// InterpretHealth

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
  const auto points = items_at(live.json(), "status.loadBalancer.ingress");
  return std::any_of(points.begin(), points.end(), [](const Json* point) {
    return !text_at(*point, "ip").empty() || !text_at(*point, "hostname").empty();
  });
}

bool is_load_balancer(const Object& service) {
  return service.text("spec.type") == "LoadBalancer";
}

bool is_service_healthy(const Object& live) {
  return !is_load_balancer(live) || has_address(live);
}

bool is_pod_healthy(const Object& live) {
  const auto ready = find_condition(live, "Ready");
  return live.text("status.phase") == "Succeeded" ||
         (live.text("status.phase") == "Running" && ready && ready->status == "True");
}

bool is_disruption_budget_healthy(const Object& live) {
  return counter(live, "currentHealthy") >= counter(live, "desiredHealthy");
}

// ReflectStatus

/// Copies counters from the status as Go would write them.
Json reflect_counters(const Counters& counters, const Object& live) {
  Json report = Json::object();
  for (const char* key : counters.omit_empty) {
    copy_at(report, at(live.json(), "status"), "", key);
  }
  report = without_zeros(std::move(report));
  for (const char* key : counters.always) {
    report[key] = counter(live, key);
  }
  return report;
}

Json reflect_workload(const Counters& counters, const Object& live) {
  Json report = reflect_counters(counters, live);
  report.update(without_zeros(
      {{"generation", live.meta().generation},
       {"observedGeneration", at(live.json(), "status.observedGeneration")},
       {"resourceTemplateGeneration",
        std::strtoll(live.annotation(k_template_generation_annotation).c_str(), nullptr, 10)}}));
  return report;
}

Json reflect_job(const Object& live) {
  return pick(at(live.json(), "status"),
              {"active", "succeeded", "failed", "conditions", "startTime", "completionTime"});
}

Json reflect_service(const Object& live) {
  return is_load_balancer(live) ? pick(at(live.json(), "status"), {"loadBalancer"}) : Json();
}

Json reflect_disruption_budget(const Object& live) {
  return reflect_counters(
      {.omit_empty = {"disruptedPods"},
       .always = {"disruptionsAllowed", "currentHealthy", "desiredHealthy", "expectedPods"}},
      live);
}

Json reflect_autoscaler(const Object& live) {
  Json report =
      reflect_counters({.omit_empty = {"currentReplicas"}, .always = {"desiredReplicas"}}, live);
  report["currentMetrics"] = nullptr;
  return report;
}

/// The rules of one kind. A rule that is not set does not apply to the kind.
struct NativeRules {
  const char* pod_spec = nullptr;  ///< The path of the Pod spec, which names the dependencies.
  std::int64_t (*count_replicas)(const Object& workload) = nullptr;
  const char* replicas_field = "replicas";  ///< The field of `spec` that ReviseReplica sets.
  std::vector<Dependency> (*dependencies)(const Object&) = nullptr;
  void (*retain)(Json& desired, const Json& live) = nullptr;
  bool (*is_healthy)(const Object& live) = nullptr;
  /// The counters that each Work reports with the generations, and that the template sums. They
  /// take the place of the two rules below.
  std::optional<Counters> workload_status;
  Json (*reflect_status)(const Object& live) = nullptr;
  native::Aggregator aggregate_status = nullptr;
};

constexpr const char* k_template_spec = "spec.template.spec";

const std::map<std::string, NativeRules> k_rules_by_kind{
    {"apps/v1 Deployment",
     {.pod_spec = k_template_spec,
      .count_replicas = count_spec_replicas,
      .retain = retain_deployment,
      .is_healthy = is_rolled_out,
      .workload_status = Counters{.omit_empty = {"replicas", "updatedReplicas", "readyReplicas",
                                                 "availableReplicas", "unavailableReplicas"}}}},
    {"apps/v1 ReplicaSet",
     {.pod_spec = k_template_spec,
      .count_replicas = count_spec_replicas,
      .is_healthy = is_replica_set_healthy,
      .workload_status =
          Counters{.omit_empty = {"readyReplicas", "availableReplicas"}, .always = {"replicas"}}}},
    {"apps/v1 StatefulSet",
     {.pod_spec = k_template_spec,
      .count_replicas = count_spec_replicas,
      .is_healthy = is_rolled_out,
      .workload_status =
          Counters{.omit_empty = {"currentReplicas", "readyReplicas", "updatedReplicas"},
                   .always = {"replicas", "availableReplicas"}}}},
    {"apps/v1 DaemonSet",
     {.pod_spec = k_template_spec,
      .is_healthy = is_daemon_set_healthy,
      .workload_status =
          Counters{.omit_empty = {"updatedNumberScheduled", "numberAvailable", "numberUnavailable"},
                   .always = {"currentNumberScheduled", "desiredNumberScheduled",
                              "numberMisscheduled", "numberReady"}}}},
    {"batch/v1 Job",
     {.pod_spec = k_template_spec,
      .count_replicas = count_job_replicas,
      .replicas_field = "parallelism",
      .retain = retain_job,
      .reflect_status = reflect_job,
      .aggregate_status = native::aggregate_job}},
    {"batch/v1 CronJob",
     {.pod_spec = "spec.jobTemplate.spec.template.spec",
      .aggregate_status = native::aggregate_cron_job}},
    {"v1 Pod",
     {.pod_spec = "spec",
      .count_replicas = [](const Object&) -> std::int64_t { return 1; },
      .retain = retain_pod,
      .is_healthy = is_pod_healthy,
      .aggregate_status = native::aggregate_pod}},
    {"v1 Service",
     {.retain = retain_service,
      .is_healthy = is_service_healthy,
      .reflect_status = reflect_service,
      .aggregate_status = native::aggregate_service}},
    {"v1 ServiceAccount", {.retain = retain_account}},
    {"v1 Secret", {.retain = retain_secret}},
    {"v1 PersistentVolume",
     {.retain = retain_volume, .aggregate_status = native::aggregate_volume}},
    {"v1 PersistentVolumeClaim",
     {.retain = retain_claim,
      .is_healthy = [](const Object& live) { return live.text("status.phase") == "Bound"; },
      .aggregate_status = native::aggregate_claim}},
    {"networking.k8s.io/v1 Ingress",
     {.dependencies = ingress_dependencies,
      .is_healthy = has_address,
      .aggregate_status = native::aggregate_load_balancer}},
    {"policy/v1 PodDisruptionBudget",
     {.is_healthy = is_disruption_budget_healthy,
      .reflect_status = reflect_disruption_budget,
      .aggregate_status = native::aggregate_disruption_budget}},
    {"autoscaling/v2 HorizontalPodAutoscaler",
     {.reflect_status = reflect_autoscaler, .aggregate_status = native::aggregate_autoscaler}},
    {"rbac.authorization.k8s.io/v1 ClusterRole", {.retain = retain_cluster_role}},
};

const NativeRules k_no_rules{};
/// For a kind of `apps/v1` that the table lacks. That group has only workloads, apart from
/// ControllerRevision.
const NativeRules k_other_workload{.pod_spec = k_template_spec,
                                   .count_replicas = count_spec_replicas};

const NativeRules& rules_of(const std::string& api_version, const std::string& kind) {
  if (const auto row = k_rules_by_kind.find(api_version + ' ' + kind);
      row != k_rules_by_kind.end()) {
    return row->second;
  }
  return api_version == "apps/v1" && kind != "ControllerRevision" ? k_other_workload : k_no_rules;
}

}  // namespace

const char* pod_spec_path(const std::string& api_version, const std::string& kind) {
  return rules_of(api_version, kind).pod_spec;
}

Interpreter native_interpreter(const std::string& api_version, const std::string& kind) {
  const NativeRules& rules = rules_of(api_version, kind);
  Interpreter interpreter{.dependencies = rules.dependencies,
                          .is_healthy = rules.is_healthy,
                          .reflect_status = rules.reflect_status};
  if (rules.pod_spec != nullptr) {
    interpreter.dependencies = [&rules](const Object& workload) {
      return workload_dependencies(workload, rules.pod_spec);
    };
  }
  if (rules.count_replicas != nullptr) {
    interpreter.replicas = [&rules](const Object& workload) {
      const Json requirements = pod_requirements(at(workload.json(), rules.pod_spec));
      return Replicas{rules.count_replicas(workload),
                      requirements.is_null() ? std::nullopt : std::optional(Object(requirements))};
    };
    interpreter.revise_replicas = [&rules](Json& manifest, std::int64_t replicas) {
      if (kubeio::has(at(manifest, "spec"), rules.replicas_field)) {
        manifest["spec"][rules.replicas_field] = replicas;
      }
      return Result<>();
    };
  }
  if (rules.retain != nullptr) {
    interpreter.retain = [&rules](Json& desired, const Object& live) {
      rules.retain(desired, live.json());
      return Result<>();
    };
  }
  if (rules.workload_status) {
    const Counters& counters = *rules.workload_status;
    interpreter.reflect_status = [&counters](const Object& live) {
      return reflect_workload(counters, live);
    };
    interpreter.aggregate_status = [&counters](const Object& resource, const Json& reports,
                                               Time now) {
      return native::aggregate_workload(counters, resource, reports, now);
    };
  } else if (rules.aggregate_status != nullptr) {
    interpreter.aggregate_status = [&rules](const Object& resource, const Json& reports, Time now) {
      return native::aggregate_with(rules.aggregate_status, resource, reports, now);
    };
  }
  return interpreter;
}

}  // namespace core
