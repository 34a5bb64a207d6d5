#include "core/removal/jobs.hpp"

#include <algorithm>

#include "core/api/condition.hpp"
#include "core/api/work.hpp"
#include "core/engine/plan/steps.hpp"
#include "core/works/work_report.hpp"

namespace core::removal {
namespace {

bool shows_end_of_job(const Json& status) {
  return text_at(condition_in(status, "Complete"), "status") == "True" ||
         text_at(condition_in(status, "Failed"), "status") == "True";
}

}  // namespace

bool is_finished_job(const Object& object) {
  return is_kind(object, kinds::k_job) && shows_end_of_job(at(object.json(), "status"));
}

bool has_finished_job(const Object& work) {
  return shows_end_of_job(at(manifest_status(work), "status")) &&
         template_of_work(work).is(kinds::k_job);
}

bool has_finished_on(const Binding& binding, const std::string& cluster) {
  if (!binding.resource.is(kinds::k_job)) {
    return false;
  }
  const auto reports = items_at(binding.object.json(), "status.aggregatedStatus");
  return std::any_of(reports.begin(), reports.end(), [&](const Json* report) {
    return text_at(*report, "clusterName") == cluster && shows_end_of_job(at(*report, "status"));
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
