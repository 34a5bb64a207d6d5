#include "core/operations/drain/destination.hpp"

#include <algorithm>

#include "core/controllers/cluster/taint.hpp"
#include "core/controllers/placement/schedule_controller.hpp"
#include "core/helper/policy_schema.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

Result<> check_reschedulable(const BindingState& state) {
  const std::string scheduler = state.binding.other_scheduler();
  const char* by_hand = "move it by changing its policy";
  if (!scheduler.empty()) {
    return fail({.cause = "it is placed by the scheduler " + scheduler, .next = by_hand});
  }
  if (const auto fields = unsupported_fields(state.binding.object); !fields.empty()) {
    return fail({.cause = "musterctl cannot tell where it may go, as it does not implement " +
                          kubeio::first_few(fields),
                 .next = by_hand});
  }
  if (state.binding.is_scheduling_suspended()) {
    return fail({.cause = "its scheduling is suspended",
                 .next = "resume its scheduling, and run the drain again"});
  }
  if (!state.is_scheduled_here) {
    return fail({.cause = "its policy has been deleted, so nothing says where it may go",
                 .next = "give it a policy, or delete its template"});
  }
  return {};
}

std::ptrdiff_t affinity_rank(const Placement& placement, const std::string& name) {
  const auto& all = placement.affinities;
  const auto found = std::find_if(all.begin(), all.end(),
                                  [&](const ClusterAffinity& one) { return one.name == name; });
  return found == all.end() ? 0 : found - all.begin();
}

/// The first drained member to which the scheduler would add the workload, or nothing.
std::optional<std::string> first_drained_newcomer(const DrainRequest& request,
                                                  const ScheduleRequest& schedule_request,
                                                  const Schedule& result) {
  for (const std::string& name : target_names(result.targets, schedule_request.current)) {
    if (request.drains(name)) {
      return name;
    }
  }
  return std::nullopt;
}

/// Checks that no scheduler undoes the move. Only the cordon keeps the workload off a drained
/// member that has no eviction task, and a policy may tolerate the cordon.
Result<> check_stays_off(const BindingState& state, const DrainRequest& request,
                         const DrainDestination& destination) {
  ScheduleRequest afterwards = state.schedule_request;
  afterwards.evicting = true;
  afterwards.current = destination.targets;
  ScheduleRequest meanwhile = afterwards;
  afterwards.affinity = destination.affinity;
  afterwards.fresh = false;
  afterwards.placement_changed = false;
  auto chosen = first_drained_newcomer(request, afterwards, state.schedule(afterwards));
  if (!chosen && !request.together.empty()) {
    // Until the status has the new affinity name, karmada-scheduler starts at the old one, and so
    // passes through the affinities in between.
    const Placement& placement = meanwhile.placement;
    meanwhile.fresh = meanwhile.fresh || affinity_rank(placement, destination.affinity) <
                                             affinity_rank(placement, meanwhile.affinity);
    meanwhile.excluded_clusters.insert(meanwhile.excluded_clusters.end(),
                                       destination.leaving.begin(), destination.leaving.end());
    chosen = first_drained_newcomer(request, meanwhile,
                                    schedule(meanwhile, state.fleet, {.needs_destination = false}));
  }
  if (!chosen) {
    return {};
  }
  return fail({.cause = "its policy tolerates the cordon, so the scheduler would put it " +
                        (chosen == request.name ? "back" : "on " + *chosen),
               .next = "narrow the policy's clusterTolerations, or exclude the cluster in it"});
}

}  // namespace

std::string drain_producer(const std::string& cluster) {
  return "musterctl drain " + cluster;
}

const std::string& drain_owner(const DrainRequest& request, const std::string& cluster) {
  return request.drains(cluster) ? cluster : request.name;
}

bool concerns_drain(const EvictionTask& task, const DrainRequest& request) {
  return task.cluster == request.name ||
         (task.producer == drain_producer(request.name) && !request.drains(task.cluster));
}

bool is_abandoned_drain(const EvictionTask& task, const Cluster& member) {
  return task.producer == drain_producer(member.name) && !is_cordoned(member);
}

bool is_displaced_by_drain(const EvictionTask& task, const Cluster& member) {
  return is_abandoned_drain(task, member) && task.cluster != member.name &&
         task.suppress_deletion == true;
}

Result<DrainDestination> find_drain_destination(const BindingState& state,
                                                const DrainRequest& request,
                                                const std::vector<std::string>& kept) {
  if (const auto checked = check_reschedulable(state); !checked) {
    return fail(checked.error());
  }
  ScheduleRequest schedule_request = state.schedule_request;
  schedule_request.fresh = false;
  schedule_request.evicting = true;
  for (const std::string& member : request.members()) {
    if (!kubeio::contains(kept, member)) {
      schedule_request.excluded_clusters.push_back(member);
    }
  }
  const Schedule result = state.schedule(schedule_request);
  DrainDestination destination{
      result.targets, result.affinity,
      replacements(schedule_request, schedule_request.current, result.targets)};
  const auto is_drained = [&](const TargetCluster& target) { return request.drains(target.name); };
  const auto is_target = [&](const std::string& name) {
    return find_target(result.targets, name) != nullptr;
  };
  // A binding does not record which cluster has taken whose replicas. So a divided workload leaves
  // all the drained members at once, or its replicas might have moved between them.
  const bool is_split = !kept.empty() && (schedule_request.is_divided() ||
                                          !std::all_of(kept.begin(), kept.end(), is_target));
  if (!result.succeeded() || is_split ||
      std::all_of(result.targets.begin(), result.targets.end(), is_drained) ||
      (schedule_request.is_divided() && destination.replacements.empty())) {
    return fail({.cause = std::string("it has nowhere to go") +
                          (request.together.empty() ? "" : " outside the drained members") +
                          (result.message.empty() ? "" : ": " + result.message)});
  }
  if (!are_ready(state.fleet, destination.replacements)) {
    return fail(
        {.cause = "it has nowhere to go: the scheduler would choose a cluster that is not Ready"});
  }
  destination.leaving = target_names(schedule_request.current, result.targets);
  return check_stays_off(state, request, destination).map([&] { return destination; });
}

Json start_drain_eviction(const BindingState& state, const DrainRequest& request,
                          const DrainDestination& destination, PurgeMode mode) {
  BindingTargets binding_targets = state.binding_targets;
  binding_targets.targets = destination.targets;
  // Karmada's scheduler drops a target cluster that has an eviction task, so remove any old task
  // for a new target, such as a task that has kept a volume there.
  for (const TargetCluster& target : destination.targets) {
    binding_targets.forget_eviction(target.name);
  }
  for (const TargetCluster& target : state.binding_targets.targets) {
    if (!kubeio::contains(destination.leaving, target.name)) {
      continue;
    }
    binding_targets.forget_eviction(target.name);
    const std::string& cluster = drain_owner(request, target.name);
    // `Eviction::before` stays unset. musterctl's controllers then leave the task to its producer,
    // as Karmada's do.
    binding_targets.evictions.push_back(
        {{.cluster = target.name,
          .replicas = target.replicas,
          .purge_mode = mode,
          .reason = k_drained_reason,
          .message = cluster + " is being drained",
          .producer = drain_producer(cluster),
          .suppress_deletion = mode == PurgeMode::directly ? std::nullopt : std::optional(true),
          .created = state.now}});
  }
  const Object& object = state.binding.object;
  Json json = object.json();
  write_binding_targets(json, binding_targets);
  // If the scheduler has yet to write an affinity name to the status, replace that pending name.
  // The old name would move the workload away from its new targets.
  if (has_pending_status(state.binding)) {
    set_pending_affinity(json, destination.affinity);
  }
  for (Json& task : json["spec"]["gracefulEvictionTasks"]) {
    if (kubeio::contains(destination.leaving, text_at(task, "fromCluster"))) {
      task[k_clusters_before_field] = target_names(state.binding_targets.targets);
    }
  }
  // A scheduler tries `clusterAffinities` starting at the entry in use. To reach an earlier entry,
  // it has to be told to reschedule from the first.
  const Placement& placement = state.schedule_request.placement;
  if (affinity_rank(placement, destination.affinity) <
      affinity_rank(placement, binding_targets.affinity)) {
    const auto scheduled = kubeio::parse_time(object.text("status.lastScheduledTime"));
    json["spec"]["rescheduleTriggeredAt"] =
        kubeio::format_time(std::max(state.now, scheduled.value_or(Time()) + 1s));
  }
  return json;
}

std::optional<std::string> outdated_affinity(const BindingState& state) {
  const ScheduleRequest& schedule_request = state.schedule_request;
  const auto& affinities = schedule_request.placement.affinities;
  const bool awaits_scheduler =
      schedule_request.fresh || schedule_request.placement_changed ||
      (!schedule_request.is_divided() && has_pending_status(state.binding));
  if (awaits_scheduler || schedule_request.current.empty()) {
    return std::nullopt;
  }
  const auto covers_all = [&](const ClusterAffinity& affinity) {
    return matches_all(affinity, state.fleet, schedule_request.current);
  };
  const auto in_use =
      affinities.begin() + affinity_rank(schedule_request.placement, schedule_request.affinity);
  const auto found = std::find_if(in_use, affinities.end(), covers_all);
  return found == in_use || found == affinities.end() ? std::nullopt : std::optional(found->name);
}

}  // namespace core
