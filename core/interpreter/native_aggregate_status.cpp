#include "core/interpreter/native_aggregate_status.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "core/helper/json_edit.hpp"
#include "kubeio/base/text.hpp"

namespace core::native {
namespace {

using Keys = std::vector<const char*>;

/// Whether the member's controller has observed the member object's latest spec. karmada-agent
/// reports no `observedGeneration` for a StatefulSet, but it reports one as healthy only after its
/// generation has been observed.
bool has_observed_generation(const Json& report) {
  return integer_at(report, "status.observedGeneration") >=
             integer_at(report, "status.generation") ||
         (!kubeio::has(report, "status.observedGeneration") &&
          text_at(report, "health") == "Healthy");
}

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

bool has_true_condition(const Json& status, const char* type) {
  const auto conditions = items_at(status, "conditions");
  return std::any_of(conditions.begin(), conditions.end(), [&](const Json* condition) {
    return text_at(*condition, "type") == type && text_at(*condition, "status") == "True";
  });
}

}  // namespace

struct StatusAggregation {
  const Object& resource;
  const Json& reports;
  Time now;
  const Json& before = at(resource.json(), "status");
  /// Only the fields that members decide change.
  Json status = before.is_object() ? before : Json::object();

  void sum(const Keys& keys) {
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
  void set_phase(const Keys& by_precedence) {
    auto phases = texts("phase");
    if (phases.contains("")) {
      phases.insert("Pending");
    }
    const auto first = std::find_if(by_precedence.begin(), by_precedence.end(),
                                    [&](const char* phase) { return phases.contains(phase); });
    if (first != by_precedence.end()) {
      status["phase"] = *first;
    }
  }

  [[nodiscard]] Json result() const {
    // The API server stores these kinds as Go structs, where a zero value equals a missing field.
    const bool is_same = without_zeros({{"status", status}}) == without_zeros({{"status", before}});
    return is_same ? before : status;
  }
};

Json aggregate_workload(const Counters& counters, const Object& resource, const Json& reports,
                        Time now) {
  StatusAggregation all{resource, reports, now};
  all.sum(counters.omit_empty);
  all.sum(counters.always);
  const auto is_up_to_date = [&](const Json& report) {
    return has_observed_generation(report) &&
           integer_at(report, "status.resourceTemplateGeneration") >= resource.meta().generation;
  };
  if (std::all_of(reports.begin(), reports.end(), is_up_to_date)) {
    all.status["observedGeneration"] = resource.meta().generation;
  }
  return all.result();
}

Json aggregate_with(Aggregator aggregator, const Object& resource, const Json& reports, Time now) {
  StatusAggregation all{resource, reports, now};
  aggregator(all);
  return all.result();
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

void aggregate_volume(StatusAggregation& all) {
  all.set_phase({"Failed", "Pending", "Available", "Bound", "Released"});
}

void aggregate_claim(StatusAggregation& all) {
  all.set_phase({"Lost", "Pending", "Bound"});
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

void aggregate_autoscaler(StatusAggregation& all) {
  all.sum({"currentReplicas", "desiredReplicas"});
}

}  // namespace core::native
