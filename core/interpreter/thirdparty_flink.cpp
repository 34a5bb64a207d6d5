// The built-in interpreter for the Flink Kubernetes Operator's FlinkDeployment. Karmada ships its
// own as a third-party Lua customization.

#include <algorithm>
#include <cstdlib>

#include "core/helper/json_edit.hpp"
#include "core/interpreter/kind_interpreter.hpp"
#include "core/interpreter/pod_spec.hpp"
#include "kubeio/meta/quantity.hpp"

namespace core {
namespace {

std::string as_text(const Json& value) {
  return value.is_string() ? text_at(value, "") : kubeio::to_text(value);
}

/// `taskManager.replicas` if it is set, or else enough task managers to give the job's parallelism
/// its slots.
std::int64_t count_task_managers(const Json& spec) {
  const Json& settings = at(spec, "flinkConfiguration");
  const Json* setting = settings.find("taskmanager.numberOfTaskSlots");
  const std::int64_t slots =
      setting == nullptr ? 0 : std::strtoll(as_text(*setting).c_str(), nullptr, 10);
  const std::int64_t parallelism = integer_at(spec, "job.parallelism");
  return integer_at(spec, "taskManager.replicas",
                    slots > 0 && parallelism > 0 ? ((parallelism - 1) / slots) + 1 : 1);
}

/// A binding has one set of replica requirements, so every replica gets the larger of the job
/// manager's and the task manager's request.
Result<Replicas> replicas(const Object& flink) {
  const Json& spec = at(flink.json(), "spec");
  Json raw_requirements = {{"namespace", flink.ns()}};
  for (const char* resource : {"cpu", "memory"}) {
    const auto size = [](const Json& amount) {
      return kubeio::parse_quantity(as_text(amount)).value_or(kubeio::Quantity());
    };
    const Json& job = at(at(spec, "jobManager.resource"), resource);
    const Json& task = at(at(spec, "taskManager.resource"), resource);
    // Flink also accepts sizes that are not Kubernetes quantities, such as 2g. Those request
    // nothing.
    if (const Json& larger = size(job) > size(task) ? job : task; size(larger).milli > 0) {
      raw_requirements["resourceRequest"][resource] = larger;
    }
  }
  const Json& pod = at(spec, "podTemplate.spec");
  copy_at(raw_requirements, pod, "", "priorityClassName");
  if (Json claim = pick(pod, {"nodeSelector", "tolerations"}); !claim.empty()) {
    raw_requirements["nodeClaim"] = std::move(claim);
  }
  return canonical_requirements(raw_requirements).map([&](const Object& requirements) {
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

/// Whether the job is in the state that its spec asks for. A failed job is unhealthy, so that it
/// never counts as the replacement for a running job.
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

/// A Flink job runs on one cluster, so one member's status is used as it is. While the job moves
/// between clusters, the status of a healthy copy is preferred.
Json chosen_status(const Object& flink, const Json& reports, Time /*now*/) {
  const Json* chosen = nullptr;
  for (const Json& report : reports) {
    const bool is_worse = chosen != nullptr && text_at(*chosen, "health") == "Healthy" &&
                          text_at(report, "health") != "Healthy";
    if (!at(report, "status").empty() && !is_worse) {
      chosen = &report;
    }
  }
  return at(chosen != nullptr ? *chosen : flink.json(), "status");
}

}  // namespace

Interpreter flink_interpreter() {
  return {.replicas = replicas,
          .dependencies = dependencies,
          .is_healthy = is_healthy,
          .reflect_status = reflect_status,
          .aggregate_status = chosen_status};
}

}  // namespace core
