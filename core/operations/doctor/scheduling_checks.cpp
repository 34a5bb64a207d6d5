#include <fmt/core.h>

#include "core/controllers/detector/claims.hpp"
#include "core/controllers/placement/binding_state.hpp"
#include "core/engine/plan/steps.hpp"
#include "core/operations/doctor/checks.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

bool awaits_scheduler(const Binding& binding) {
  const Object& object = binding.object;
  const auto scheduled = find_condition(object, "Scheduled");
  return (scheduled ? scheduled->status != "True" : binding.clusters.empty()) &&
         !object.is_terminating() && binding.evictions.empty() && claimant(object) &&
         kubeio::has(object.json(), "spec.placement") &&
         !kubeio::flag_at(object.json(), "spec.suspension.scheduling") &&
         binding.other_scheduler().empty();
}

/// Returns a key for the scheduler's inputs. Bindings with the same key get the same result, apart
/// from tie-breaking. Each run of the scheduler examines every cluster, so it runs once for each
/// key instead of once for each binding.
std::string shape_of(const Binding& binding, const Demand& demand) {
  std::string shape =
      fmt::format("{} {} {} {} {}", demand.resource.api_version, demand.resource.kind,
                  demand.replicas, demand.affinity, demand.placement_changed || demand.fresh);
  for (const char* path : {"spec.placement", "spec.replicaRequirements", "spec.clusters"}) {
    shape += kubeio::to_text(kubeio::at(binding.object.json(), path));
  }
  return shape;
}

/// Sets `spec.rescheduleTriggeredAt`, but only on a binding that has no target cluster, so that the
/// rescheduling cannot delete a running copy.
Plan trigger_scheduling(View& view, const ObjectRef& ref, const std::string& stamp) {
  const auto binding = view.get(k_hub, ref, Keep::current);
  if (!binding.is_present() || !read_binding(*binding).clusters.empty() ||
      binding->text("spec.rescheduleTriggeredAt") == stamp) {
    return binding.is_unknown() ? Plan().require(binding.unknown()) : Plan();
  }
  return Plan::of(steps::patch(k_hub, ref.type, *binding,
                               {{"spec", {{"rescheduleTriggeredAt", stamp}}}},
                               "a cluster now fits it"));
}

Finding unscheduled_finding(const Census& census, const Binding& binding, const Schedule& result) {
  const ObjectRef ref = binding.object.ref(binding.type());
  const auto scheduled = find_condition(binding.object, "Scheduled");
  const std::string stamp = kubeio::format_time(census.now);
  std::vector<std::string> names;
  for (const Target& target : result.targets) {
    names.push_back(target.name);
  }
  Finding finding{symptoms::k_unscheduled, k_hub.cluster, describe_template(binding.resource),
                  fmt::format("{}, and it now fits {}",
                              scheduled ? fmt::format("it has been unscheduled for {} ({})",
                                                      time_span(census.now - scheduled->since),
                                                      scheduled->reason)
                                        : "no scheduler has processed it",
                              kubeio::first_few(names)),
                  hints::musterctl({"doctor", "--fix"})};
  if (binding.clusters.empty()) {
    finding.fix = Fix{"Asking for " + describe(ref) + " to be scheduled",
                      [ref, stamp](View& view) { return trigger_scheduling(view, ref, stamp); }};
  } else {
    const Json patch = {{"spec", {{"rescheduleTriggeredAt", stamp}}}};
    finding.mend = hints::kubectl(k_hub.cluster, "patch", ref,
                                  {"--type", "merge", "-p", kubeio::to_text(patch)});
  }
  return finding;
}

}  // namespace

void check_scheduling(const Census& census, const DoctorOptions& options, Findings& findings) {
  if (!census.bindings) {
    return;
  }
  std::unordered_map<std::string, Schedule> answers;
  for (const Binding& binding : *census.bindings) {
    const auto scheduled = find_condition(binding.object, "Scheduled");
    const bool is_queued =
        !scheduled && census.now - binding.object.meta().created < options.stuck_after;
    if (is_queued || !awaits_scheduler(binding)) {
      continue;
    }
    const Demand demand = read_demand(binding, read_layout(binding));
    const auto [answer, is_new] = answers.try_emplace(shape_of(binding, demand));
    if (is_new) {
      FleetPart part;
      part.add(binding);
      const auto named = part.among(census);
      answer->second = schedule(demand, named ? *named : census.fleet, {});
      if (named && named->empty()) {
        answer->second.message = "none of the clusters that its policy names is attached";
      }
    }
    const Schedule& result = answer->second;
    if (!result.succeeded() && options.name.empty()) {
      const TemplateRef& resource = binding.resource;
      findings.push_back({symptoms::k_unschedulable, k_hub.cluster, describe_template(resource),
                          result.message, hints::why(resource)});
    }
    // Karmada leaves `Scheduled` False on a binding that was placed by other means, so the binding
    // is reported only if scheduling would change its targets.
    if (result.succeeded() && !result.targets.empty() && result.targets != demand.current &&
        (options.name.empty() || find_target(result.targets, options.name) != nullptr)) {
      findings.push_back(unscheduled_finding(census, binding, result));
    }
  }
}

}  // namespace core
