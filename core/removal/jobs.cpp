#include "core/removal/jobs.hpp"

#include <algorithm>

#include "core/api/condition.hpp"
#include "core/api/work.hpp"
#include "core/engine/plan/steps.hpp"

namespace core::removal {
namespace {

bool is_job(const std::string& api_version, const std::string& kind) {
  return kind == "Job" && api_version == "batch/v1";
}

bool shows_end_of_job(const Json& status) {
  return kubeio::text_at(condition_in(status, "Complete"), "status") == "True" ||
         kubeio::text_at(condition_in(status, "Failed"), "status") == "True";
}

}  // namespace

bool is_finished_job(const Object& object) {
  return is_job(object.text("apiVersion"), object.text("kind")) &&
         shows_end_of_job(kubeio::at(object.json(), "status"));
}

bool has_finished_job(const Object& work) {
  const auto manifests = kubeio::items_at(work.json(), "spec.workload.manifests");
  const auto reports = kubeio::items_at(work.json(), "status.manifestStatuses");
  return !manifests.empty() && !reports.empty() &&
         is_job(kubeio::text_at(*manifests.front(), "apiVersion"),
                kubeio::text_at(*manifests.front(), "kind")) &&
         shows_end_of_job(kubeio::at(*reports.front(), "status"));
}

bool has_finished_on(const Binding& binding, const std::string& cluster) {
  if (!is_job(binding.resource.api_version, binding.resource.kind)) {
    return false;
  }
  const auto reports = kubeio::items_at(binding.object.json(), "status.aggregatedStatus");
  return std::any_of(reports.begin(), reports.end(), [&](const Json* report) {
    return kubeio::text_at(*report, "clusterName") == cluster &&
           shows_end_of_job(kubeio::at(*report, "status"));
  });
}

std::optional<Step> stop_rescheduling(const Binding& binding, const std::string& cluster) {
  if (!binding.is_target(cluster) || !has_finished_on(binding, cluster) ||
      binding.is_scheduling_suspended()) {
    return std::nullopt;
  }
  Json patch;
  patch["spec"]["suspension"]["scheduling"] = true;
  return steps::patch(k_control_plane, binding.type(), binding.object, patch,
                      "its Job has finished, and must not start on another cluster");
}

}  // namespace core::removal
