#include "core/controllers/execution/owned_volumes.hpp"

#include <algorithm>

#include "core/api/condition.hpp"
#include "core/api/kinds.hpp"
#include "core/engine/plan/steps.hpp"
#include "core/helper/served_type.hpp"
#include "core/removal/volume_report.hpp"
#include "core/removal/volumes.hpp"
#include "core/works/work_report.hpp"

namespace core {
namespace {

Required<removal::Volumes> volumes_of_manifests(View& view, const Endpoint& member,
                                                const Work& work) {
  removal::Volumes all;
  for (const Object& manifest : work.manifests) {
    const auto volumes = removal::volumes_on_member(view, member, manifest);
    if (volumes.is_unknown()) {
      return volumes.unknown();
    }
    all.insert(all.end(), volumes->begin(), volumes->end());
  }
  return all;
}

/// The `OwnsVolumes` condition that the Work should have. Absent if the Work needs none, and
/// unknown if the current condition should stay as it is.
Observed<Condition> wanted_volumes_condition(View& view, const Endpoint& member, const Work& work) {
  const Object& first = work.manifests.front();
  const auto retained = is_built_in(first.text("apiVersion"))
                            ? removal::Volumes()
                            : removal::retained_claims(view, member, first);
  const auto volumes = retained.is_unknown() ? retained : volumes_of_manifests(view, member, work);
  if (volumes.is_present()) {
    const auto condition =
        removal::volumes_condition(first, *volumes, *retained, view.server_time(k_control_plane));
    return condition ? Observed<Condition>(*condition) : Absent();
  }
  // An unreachable member is already reported by the Cluster's Ready condition. Any other failure
  // is reported only once.
  const Error& error = volumes.unknown().error;
  const auto previous = find_condition(work.object, removal::k_owns_volumes_condition);
  if (volumes.is_pending() || error.reason == kubeio::k_unreachable ||
      (previous && previous->status == "Unknown")) {
    return volumes.unknown();
  }
  return Condition{
      removal::k_owns_volumes_condition, "Unknown", "ListFailed",
      "the agent cannot list the PersistentVolumeClaims or their owners: " + error.cause,
      view.now()};
}

Object with_volumes_condition(const Object& work, const Observed<Condition>& condition) {
  Json body = work.json();
  if (condition.is_present()) {
    set_condition(body["status"], *condition);
  } else if (find_condition(work, removal::k_owns_volumes_condition)) {
    remove_condition(body["status"], removal::k_owns_volumes_condition);
  } else {
    return work;
  }
  return Object(std::move(body));
}

}  // namespace

Plan report_owned_volumes(View& view, const Endpoint& member, const Work& work, Plan plan) {
  if (work.manifests.empty()) {
    return plan;
  }
  auto condition = wanted_volumes_condition(view, member, work);
  const auto own_write = std::find_if(plan.steps.begin(), plan.steps.end(), [](const Step& step) {
    return step.endpoint == k_control_plane && step.write.ref.type == kinds::k_work;
  });
  if (condition.is_unknown()) {
    // A new status must not repeat `OwnsVolumes=False` unless that has been checked again.
    const auto previous = find_condition(work.object, removal::k_owns_volumes_condition);
    if (own_write == plan.steps.end() || !previous || previous->status != "False") {
      return plan;
    }
    condition = Condition{removal::k_owns_volumes_condition, "Unknown", "NotListed",
                          "the agent has yet to list the PersistentVolumeClaims and their owners",
                          view.now()};
  }
  if (own_write != plan.steps.end()) {
    if (own_write->write.subresource == "status") {
      own_write->write.body = with_volumes_condition(own_write->write.body, condition);
    }
    return plan;
  }
  // A Work that has yet to be applied gets the condition with its first status.
  const Object reported = with_volumes_condition(work.object, condition);
  if (reported.json() != work.object.json() && find_condition(work.object, k_applied_condition)) {
    plan.steps.push_back(steps::update(
        k_control_plane, kinds::k_work, work.object, reported.json(),
        "the PersistentVolumeClaims that its member objects own have changed", "status"));
  }
  return plan;
}

}  // namespace core
