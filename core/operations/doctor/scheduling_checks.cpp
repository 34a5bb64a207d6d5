#include <fmt/core.h>

#include "core/controllers/placement/binding_state.hpp"
#include "core/engine/plan/steps.hpp"
#include "core/operations/doctor/checks.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

/// Whether the default scheduler should have placed the binding by now, and has not.
bool is_unscheduled(const Binding& binding, Time settled) {
  const Object& object = binding.object;
  const auto scheduled = find_condition(object, "Scheduled");
  const bool is_overdue = scheduled ? scheduled->status != "True"
                                    : binding.clusters.empty() && object.meta().created <= settled;
  return is_overdue && !object.is_terminating() && binding.evictions.empty() &&
         binding.is_schedulable() && binding.other_scheduler().empty();
}

/// Returns a key for the scheduler's inputs. Bindings with the same key get the same result, apart
/// from tie-breaking. Each run of the scheduler examines every cluster, so it runs once for each
/// key instead of once for each binding.
std::string scheduling_key(const Binding& binding, const ScheduleRequest& request) {
  std::string key =
      fmt::format("{} {} {} {} {}", request.resource.api_version, request.resource.kind,
                  request.replicas, request.affinity, request.keeps_placement());
  for (const char* path : {"spec.placement", "spec.replicaRequirements", "spec.clusters"}) {
    key += kubeio::to_text(at(binding.object.json(), path));
  }
  return key;
}

/// Sets `spec.rescheduleTriggeredAt`, but only on a binding that has no target cluster, so that the
/// rescheduling cannot delete a running copy.
Plan trigger_scheduling(View& view, const ObjectRef& ref, const std::string& stamp) {
  const auto binding = view.get(k_control_plane, ref, ReadMode::watch);
  if (!binding.is_present() || !read_binding(*binding).clusters.empty() ||
      binding->text("spec.rescheduleTriggeredAt") == stamp) {
    return binding.is_unknown() ? Plan().require(binding.unknown()) : Plan();
  }
  return Plan::of(steps::patch(k_control_plane, ref.type, *binding,
                               {{"spec", {{"rescheduleTriggeredAt", stamp}}}},
                               "a cluster now fits it"));
}

Finding unscheduled_finding(const Snapshot& snapshot, const Binding& binding,
                            const Schedule& result) {
  const ObjectRef ref = binding.ref();
  const auto scheduled = find_condition(binding.object, "Scheduled");
  const std::string stamp = kubeio::format_time(snapshot.now);
  Finding finding{
      checks::k_unscheduled, k_control_plane.cluster, describe_template(binding.resource),
      fmt::format("{}, and it now fits {}",
                  scheduled
                      ? fmt::format("it has been unscheduled for {} ({})",
                                    time_span(snapshot.now - scheduled->since), scheduled->reason)
                      : "no scheduler has processed it",
                  kubeio::first_few(target_names(result.targets))),
      hints::musterctl({"doctor", "--fix"})};
  if (binding.clusters.empty()) {
    finding.fix = Fix{"Asking for " + describe(ref) + " to be scheduled",
                      [ref, stamp](View& view) { return trigger_scheduling(view, ref, stamp); }};
  } else {
    const Json patch = {{"spec", {{"rescheduleTriggeredAt", stamp}}}};
    finding.remedy = hints::kubectl(k_control_plane.cluster, "patch", ref,
                                    {"--type", "merge", "-p", kubeio::to_text(patch)});
  }
  return finding;
}

}  // namespace

void check_scheduling(const Snapshot& snapshot, const DoctorOptions& options, Findings& findings) {
  if (!snapshot.bindings) {
    return;
  }
  std::unordered_map<std::string, Schedule> answers;
  for (const Binding& binding : *snapshot.bindings) {
    if (!is_unscheduled(binding, snapshot.now - options.stuck_after)) {
      continue;
    }
    const ScheduleRequest request = read_schedule_request(binding, read_binding_targets(binding));
    const auto [answer, is_new] = answers.try_emplace(scheduling_key(binding, request));
    if (is_new) {
      FleetSubset subset;
      subset.add(binding);
      const auto named = subset.select_from(snapshot);
      answer->second = schedule(request, named ? *named : snapshot.fleet, {});
      if (named && named->empty()) {
        answer->second.message = "none of the clusters that its policy names is attached";
      }
    }
    const Schedule& result = answer->second;
    if (!result.succeeded() && options.name.empty()) {
      const TemplateRef& resource = binding.resource;
      findings.push_back({checks::k_unschedulable, k_control_plane.cluster,
                          describe_template(resource), result.message, hints::why(resource)});
    }
    // Karmada leaves `Scheduled` False on a binding that was placed by other means, so the binding
    // is reported only if scheduling would change its targets.
    const bool would_move =
        result.succeeded() && !result.targets.empty() && result.targets != request.current;
    if (would_move &&
        (options.name.empty() || find_target(result.targets, options.name) != nullptr)) {
      findings.push_back(unscheduled_finding(snapshot, binding, result));
    }
  }
}

}  // namespace core
