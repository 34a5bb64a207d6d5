// The Flink Kubernetes Operator's FlinkDeployment.

#include <algorithm>
#include <cstdlib>

#include "core/helper/json_edit.hpp"
#include "core/interpreter/pod_spec.hpp"
#include "core/interpreter/rule.hpp"
#include "kubeio/meta/quantity.hpp"

namespace core {
namespace {

using kubeio::at;
using kubeio::integer_at;
using kubeio::text_at;

std::string as_text(const Json& value) {
  return value.is_string() ? text_at(value, "") : kubeio::to_text(value);
}

/// Unless they are given, as many task managers as the job's parallelism needs slots.
std::int64_t count_task_managers(const Json& spec) {
  const Json& settings = at(spec, "flinkConfiguration");
  const Json* setting = settings.find("taskmanager.numberOfTaskSlots");
  const std::int64_t slots =
      setting == nullptr ? 0 : std::strtoll(as_text(*setting).c_str(), nullptr, 10);
  const std::int64_t parallelism = integer_at(spec, "job.parallelism");
  return integer_at(spec, "taskManager.replicas",
                    slots > 0 && parallelism > 0 ? ((parallelism - 1) / slots) + 1 : 1);
}

/// A binding has one size of replica, so each counts as the larger of the two kinds of pod.
Result<Replicas> replicas(const Object& flink) {
  const Json& spec = at(flink.json(), "spec");
  Json needs = {{"namespace", flink.ns()}};
  for (const char* resource : {"cpu", "memory"}) {
    const auto size = [](const Json& amount) {
      return kubeio::parse_quantity(as_text(amount)).value_or(kubeio::Quantity());
    };
    const Json& job = at(at(spec, "jobManager.resource"), resource);
    const Json& task = at(at(spec, "taskManager.resource"), resource);
    // Flink also takes sizes that are no quantity, such as 2g. They reserve nothing.
    if (const Json& larger = size(job) > size(task) ? job : task; size(larger).milli > 0) {
      needs["resourceRequest"][resource] = larger;
    }
  }
  const Json& pod = at(spec, "podTemplate.spec");
  copy_at(needs, pod, "", "priorityClassName");
  if (Json claim = pick(pod, {"nodeSelector", "tolerations"}); !claim.empty()) {
    needs["nodeClaim"] = std::move(claim);
  }
  return canonical_requirements(needs).map([&](const Object& requirements) {
    const auto bounded = [](std::int64_t count) {
      return std::clamp<std::int64_t>(count, 0, INT32_MAX / 2);
    };
    return Replicas{
        bounded(integer_at(spec, "jobManager.replicas", 1)) + bounded(count_task_managers(spec)),
        requirements};
  });
}

std::vector<Dependency> dependencies(const Object& flink) {
  std::vector<Dependency> found =
      pod_dependencies({{"serviceAccountName", flink.text("spec.serviceAccount")}}, flink.ns());
  for (const char* path : {"spec.podTemplate.spec", "spec.jobManager.podTemplate.spec",
                           "spec.taskManager.podTemplate.spec"}) {
    const auto more = pod_dependencies(at(flink.json(), path), flink.ns());
    found.insert(found.end(), more.begin(), more.end());
  }
  return found;
}

/// Whether it does what its spec asks. A failed job is no replacement for a running one.
bool is_healthy(const Object& live) {
  const auto generation = live.meta().generation;
  if (integer_at(live.json(), "status.observedGeneration", generation) < generation) {
    return false;
  }
  const std::string& state = live.text("status.jobStatus.state");
  if (live.text("spec.job.state") == "suspended") {
    return state == "SUSPENDED" || state == "CANCELED" || state == "FINISHED" ||
           live.text("status.lifecycleState") == "SUSPENDED";
  }
  const bool is_session = state.empty() && !kubeio::has(live.json(), "spec.job");
  return is_session ? live.text("status.jobManagerDeploymentStatus") == "READY"
                    : state == "RUNNING" || state == "FINISHED";
}

Json reflect_status(const Object& live) {
  return pick(at(live.json(), "status"),
              {"clusterInfo", "error", "jobManagerDeploymentStatus", "jobStatus", "lifecycleState",
               "observedGeneration", "reconciliationStatus", "taskManager"});
}

/// A job runs in one place. While it moves, a healthy copy speaks for it.
Json chosen_status(const Object& flink, const Json& reports, Time /*now*/) {
  const Json* chosen = nullptr;
  for (const Json& report : reports) {
    if (!at(report, "status").empty() &&
        (chosen == nullptr || text_at(*chosen, "health") != "Healthy" ||
         text_at(report, "health") == "Healthy")) {
      chosen = &report;
    }
  }
  return at(chosen != nullptr ? *chosen : flink.json(), "status");
}

}  // namespace

void add_flink_rule(Rule& rule, const std::string& api_version, const std::string& kind) {
  if (api_version == "flink.apache.org/v1beta1" && kind == "FlinkDeployment") {
    rule = {.replicas = replicas,
            .dependencies = dependencies,
            .is_healthy = is_healthy,
            .reflect_status = reflect_status,
            .gather_status = chosen_status};
  }
}

}  // namespace core
