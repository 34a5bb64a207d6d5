#include "core/removal/jobs.hpp"

#include <algorithm>

#include "core/api/condition.hpp"
#include "core/api/kinds.hpp"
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

Required<bool> can_suspend_scheduling(View& view) {
  const ObjectRef ref{kinds::k_crd, "", "resourcebindings.work.karmada.io"};
  const auto crd = view.get(k_control_plane, ref, ReadMode::once);
  if (crd.is_unknown() && !kubeio::is_denied(crd.unknown().error)) {
    return crd.unknown();
  }
  if (!crd.is_present()) {
    return true;
  }
  const auto versions = items_at(crd->json(), "spec.versions");
  return std::none_of(versions.begin(), versions.end(), [](const Json* version) {
    // Our own CRDs list no fields, and keep them all.
    const Json& fields = at(*version, "schema.openAPIV3Schema.properties.spec.properties");
    return kubeio::flag_at(*version, "storage") && fields.is_object() &&
           !kubeio::has(fields, "suspension.properties.scheduling");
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
