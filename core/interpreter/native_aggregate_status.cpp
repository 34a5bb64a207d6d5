// AggregateStatus for Kubernetes' own kinds: combines the statuses that the members report into the
// template's status. Karmada's counterpart is its native interpreter's aggregatestatus.go.

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <string_view>
#include <tuple>

#include "core/helper/json_edit.hpp"
#include "core/interpreter/kind_interpreter.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

using kubeio::at;
using kubeio::integer_at;
using kubeio::items_at;
using kubeio::text_at;
using Keys = std::initializer_list<const char*>;

/// Whether the member's controller has observed the member object's latest spec. karmada-agent
/// reports no `observedGeneration` for a StatefulSet, but it reports one as healthy only after its
/// generation has been observed.
bool has_observed_generation(const Json& report) {
  return integer_at(report, "status.observedGeneration") >=
             integer_at(report, "status.generation") ||
         (!kubeio::has(report, "status.observedGeneration") &&
          text_at(report, "health") == "Healthy");
}

struct StatusAggregation {
  const Object& resource;
  const Json& reports;
  Time now;
  Json status;  ///< Starts as the template's status. Only the fields that members decide change.

  void sum(Keys keys) {
    for (const char* key : keys) {
      std::int64_t total = 0;
      for (const Json& report : reports) {
        total += std::clamp<std::int64_t>(integer_at(at(report, "status"), key), 0, INT32_MAX);
      }
      status[key] = total;
    }
  }

  /// The distinct values of a status field, sorted. RFC 3339 times sort correctly as text.
  [[nodiscard]] std::set<std::string> texts(const char* key) const {
    std::set<std::string> found;
    for (const Json& report : reports) {
      found.insert(text_at(at(report, "status"), key));
    }
    return found;
  }

  [[nodiscard]] Json joined(const char* path) const {
    Json all = Json::array();
    for (const Json& report : reports) {
      for (const Json* item : items_at(at(report, "status"), path)) {
        all.push_back(*item);
      }
    }
    return all;
  }

  /// Sets the phase to the first of `by_precedence` that any member reports. A member that has
  /// reported no phase counts as Pending.
  void set_phase(Keys by_precedence) {
    auto phases = texts("phase");
    if (phases.contains("")) {
      phases.insert("Pending");
    }
    const auto* first = std::find_if(by_precedence.begin(), by_precedence.end(),
                                     [&](const char* phase) { return phases.contains(phase); });
    if (first != by_precedence.end()) {
      status["phase"] = *first;
    }
  }

  void sum_workload(Keys keys) {
    sum(keys);
    if (std::all_of(reports.begin(), reports.end(), [&](const Json& report) {
          return has_observed_generation(report) &&
                 integer_at(report, "status.resourceTemplateGeneration") >=
                     resource.meta().generation;
        })) {
      status["observedGeneration"] = resource.meta().generation;
    }
  }
};

/// Adds a port, and sorts the ports as Karmada does: by number and protocol, and those without an
/// error first.
Json with_port(const Json& ports, const Json& added) {
  std::map<std::tuple<std::int64_t, std::string, std::string>, Json> distinct;
  const auto add = [&](const Json& port) {
    distinct[{integer_at(port, "port"), text_at(port, "protocol"), text_at(port, "error")}] = port;
  };
  std::for_each(ports.begin(), ports.end(), add);
  add(added);
  Json sorted;
  for (const auto& [key, port] : distinct) {
    sorted.push_back(port);
  }
  return sorted;
}

void aggregate_load_balancer(StatusAggregation& all) {
  // The key sorts addresses with a hostname first, and among equal addresses those with an
  // `ipMode`.
  std::map<std::tuple<bool, std::string, std::string, bool, std::string>, Json> points;
  for (const Json& point : all.joined("loadBalancer.ingress")) {
    const std::string& hostname = text_at(point, "hostname");
    const std::string& mode = text_at(point, "ipMode");
    Json& merged =
        points
            .try_emplace({hostname.empty(), hostname, text_at(point, "ip"), mode.empty(), mode},
                         pick(point, {"hostname", "ip", "ipMode"}))
            .first->second;
    for (const Json* port : items_at(point, "ports")) {
      merged.set("ports", with_port(at(merged, "ports"), *port));
    }
  }
  Json& balancer = all.status["loadBalancer"] = Json::object();
  for (auto& [key, point] : points) {
    balancer["ingress"].push_back(std::move(point));
  }
}

void aggregate_service(StatusAggregation& all) {
  if (all.resource.text("spec.type") == "LoadBalancer") {
    aggregate_load_balancer(all);
  }
}

bool has_true_condition(const Json& status, const char* type) {
  const auto conditions = items_at(status, "conditions");
  return std::any_of(conditions.begin(), conditions.end(), [&](const Json* condition) {
    return text_at(*condition, "type") == type && text_at(*condition, "status") == "True";
  });
}

void aggregate_job(StatusAggregation& all) {
  if (has_true_condition(all.status, "Complete") || has_true_condition(all.status, "Failed") ||
      all.reports.empty()) {
    return;
  }
  all.sum({"active", "succeeded", "failed"});
  std::vector<std::string> failed;
  bool is_complete = true;
  for (const Json& report : all.reports) {
    is_complete = is_complete && has_true_condition(at(report, "status"), "Complete");
    if (has_true_condition(at(report, "status"), "Failed")) {
      failed.push_back(text_at(report, "clusterName"));
    }
  }
  auto starts = all.texts("startTime");
  const bool all_started = starts.erase("") == 0;
  if (!kubeio::has(all.status, "startTime") && !starts.empty() &&
      (all_started || !failed.empty())) {
    all.status["startTime"] = *starts.begin();
  }
  const auto add = [&](const char* type, const char* reason, const std::string& message) {
    const std::string now = kubeio::format_time(all.now);
    all.status["conditions"].push_back({{"type", type},
                                        {"status", "True"},
                                        {"reason", reason},
                                        {"message", message},
                                        {"lastProbeTime", now},
                                        {"lastTransitionTime", now}});
  };
  // The API server accepts Failed only together with FailureTarget, Complete only together with
  // SuccessCriteriaMet, and either only when no Pod is active.
  all.status.erase("conditions");
  if (!failed.empty()) {
    const std::string message =
        "Job executed failed in member clusters " + kubeio::join(failed, ",");
    add("Failed", "JobFailed", message);
    add("FailureTarget", "JobFailed", message);
    all.status["active"] = 0;
  } else if (is_complete) {
    add("Complete", "Completed", "Job completed");
    add("SuccessCriteriaMet", "CompletionsReached",
        "All member clusters have met success criteria");
    if (const std::string last = *all.texts("completionTime").rbegin(); !last.empty()) {
      all.status["completionTime"] = last;
    }
  }
}

void aggregate_cron_job(StatusAggregation& all) {
  all.status["active"] = all.joined("active");
  for (const char* key : {"lastScheduleTime", "lastSuccessfulTime"}) {
    auto times = all.texts(key);
    times.erase("");
    all.status[key] = times.empty() ? Json() : Json(*times.rbegin());
  }
}

void aggregate_pod(StatusAggregation& all) {
  all.set_phase({"Failed", "Pending", "Running", "Succeeded"});
  for (const char* list : {"containerStatuses", "initContainerStatuses"}) {
    all.status[list] = Json::array();
    for (const Json& container : all.joined(list)) {
      all.status[list].push_back(pick(container, {"ready", "state"}));
    }
  }
}

void aggregate_disruption_budget(StatusAggregation& all) {
  all.sum({"currentHealthy", "desiredHealthy", "expectedPods", "disruptionsAllowed"});
  Json& disrupted = all.status["disruptedPods"] = Json::object();
  for (const Json& report : all.reports) {
    for (const auto& [pod, time] : kubeio::map_at(report, "status.disruptedPods")) {
      disrupted[text_at(report, "clusterName") + "/" + pod] = time;
    }
  }
}

struct StatusAggregator {
  std::string_view api_version;
  std::string_view kind;
  void (*aggregate)(StatusAggregation&);
};

constexpr auto k_status_aggregators = std::to_array<StatusAggregator>({
    {"apps/v1", "Deployment",
     [](StatusAggregation& all) {
       all.sum_workload({"replicas", "readyReplicas", "updatedReplicas", "availableReplicas",
                         "unavailableReplicas"});
     }},
    {"apps/v1", "ReplicaSet",
     [](StatusAggregation& all) {
       all.sum_workload({"replicas", "readyReplicas", "availableReplicas"});
     }},
    {"apps/v1", "StatefulSet",
     [](StatusAggregation& all) {
       all.sum_workload({"replicas", "readyReplicas", "currentReplicas", "updatedReplicas",
                         "availableReplicas"});
     }},
    {"apps/v1", "DaemonSet",
     [](StatusAggregation& all) {
       all.sum_workload({"currentNumberScheduled", "desiredNumberScheduled", "numberAvailable",
                         "numberMisscheduled", "numberReady", "updatedNumberScheduled",
                         "numberUnavailable"});
     }},
    {"batch/v1", "Job", aggregate_job},
    {"batch/v1", "CronJob", aggregate_cron_job},
    {"v1", "Pod", aggregate_pod},
    {"v1", "Service", aggregate_service},
    {"v1", "PersistentVolume",
     [](StatusAggregation& all) {
       all.set_phase({"Failed", "Pending", "Available", "Bound", "Released"});
     }},
    {"v1", "PersistentVolumeClaim",
     [](StatusAggregation& all) {
       all.set_phase({"Lost", "Pending", "Bound"});
     }},
    {"networking.k8s.io/v1", "Ingress", aggregate_load_balancer},
    {"policy/v1", "PodDisruptionBudget", aggregate_disruption_budget},
    {"autoscaling/v2", "HorizontalPodAutoscaler",
     [](StatusAggregation& all) {
       all.sum({"currentReplicas", "desiredReplicas"});
     }},
});

}  // namespace

void add_native_aggregate_status(Interpreter& interpreter, const std::string& api_version,
                                 const std::string& kind) {
  for (const StatusAggregator& entry : k_status_aggregators) {
    if (entry.api_version != api_version || entry.kind != kind) {
      continue;
    }
    interpreter.aggregate_status = [aggregate = entry.aggregate](const Object& resource,
                                                                 const Json& reports, Time now) {
      const Json& before = at(resource.json(), "status");
      StatusAggregation all{resource, reports, now, before.is_object() ? before : Json::object()};
      aggregate(all);
      // The API server stores these kinds as Go structs, where a zero value equals a missing field.
      const bool is_same =
          without_zeros({{"status", all.status}}) == without_zeros({{"status", before}});
      return Result<Json>(is_same ? before : all.status);
    };
  }
}

}  // namespace core
