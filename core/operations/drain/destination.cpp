#include "core/operations/drain/destination.hpp"

#include <algorithm>

#include "core/controllers/cluster/taint.hpp"
#include "core/controllers/placement/schedule_controller.hpp"
#include "core/helper/unsupported_fields.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

Result<> check_reschedulable(const Situation& situation) {
  const Object& object = situation.binding.object;
  const std::string scheduler = situation.binding.other_scheduler();
  const char* by_hand = "move it by changing its policy";
  if (!scheduler.empty()) {
    return fail({.cause = "it is placed by the scheduler " + scheduler, .next = by_hand});
  }
  if (const auto fields = unsupported_fields(object); !fields.empty()) {
    return fail({.cause = "musterctl cannot tell where it may go, as it does not implement " +
                          kubeio::first_few(fields),
                 .next = by_hand});
  }
  if (kubeio::flag_at(object.json(), "spec.suspension.scheduling")) {
    return fail({.cause = "its scheduling is suspended",
                 .next = "resume its scheduling, and run the drain again"});
  }
  if (!situation.is_scheduled_here) {
    return fail({.cause = "its policy has been deleted, so nothing says where it may go",
                 .next = "give it a policy, or delete its template"});
  }
  return {};
}

std::ptrdiff_t affinity_rank(const Placement& placement, const std::string& name) {
  const auto& all = placement.affinities;
  const auto found =
      std::find_if(all.begin(), all.end(), [&](const Affinity& one) { return one.name == name; });
  return found == all.end() ? 0 : found - all.begin();
}

}  // namespace

std::string drain_producer(const std::string& cluster) {
  return "musterctl drain " + cluster;
}

bool concerns_drain(const EvictionTask& task, const std::string& cluster) {
  return task.cluster == cluster || task.producer == drain_producer(cluster);
}

bool is_abandoned_drain(const EvictionTask& task, const Cluster& member) {
  return task.producer == drain_producer(member.name) && !is_cordoned(member);
}

bool is_displaced_by_drain(const EvictionTask& task, const Cluster& member) {
  return is_abandoned_drain(task, member) && task.cluster != member.name &&
         task.suppress_deletion == true;
}

Result<DrainRoute> find_drain_route(const Situation& situation, const std::string& cluster) {
  if (const auto checked = check_reschedulable(situation); !checked) {
    return fail(checked.error());
  }
  const Guards& guards = situation.settings.guards;
  Demand demand = situation.demand;
  demand.fresh = false;
  demand.evicting = true;
  demand.barred.push_back(cluster);
  const Schedule result = schedule(demand, situation.fleet, guards);
  DrainRoute route{result.targets, result.affinity,
                   replacements(demand, demand.current, result.targets)};
  if (!result.succeeded() || result.targets.empty() ||
      (demand.is_divided() && route.takers.empty())) {
    return fail(
        {.cause = "it has nowhere to go" + (result.message.empty() ? "" : ": " + result.message)});
  }
  if (!are_ready(situation.fleet, route.takers)) {
    return fail(
        {.cause = "it has nowhere to go: the scheduler would choose a cluster that is not Ready"});
  }
  for (const Target& target : demand.current) {
    if (find_target(result.targets, target.name) == nullptr) {
      route.leaving.push_back(target.name);
    }
  }
  // Once the eviction has ended, only the cordon keeps the workload off the cluster. Schedule again
  // to check that the workload would not come back.
  demand.current = result.targets;
  demand.affinity = result.affinity;
  demand.placement_changed = false;
  demand.barred.pop_back();
  if (find_target(schedule(demand, situation.fleet, guards).targets, cluster) != nullptr) {
    return fail({.cause = "its policy tolerates the cordon, so the scheduler would put it back",
                 .next = "narrow the policy's clusterTolerations, or exclude the cluster in it"});
  }
  return route;
}

Json start_drain_eviction(const Situation& situation, const std::string& cluster,
                          const DrainRoute& route, PurgeMode mode) {
  Layout layout = situation.layout;
  layout.targets = route.targets;
  // Karmada's scheduler drops a target cluster that has an eviction task, so remove any old task
  // for a new target, such as a task that has kept a volume there.
  for (const Target& target : route.targets) {
    layout.forget_eviction(target.name);
  }
  std::vector<std::string> before;
  for (const Target& target : situation.layout.targets) {
    before.push_back(target.name);
    if (!kubeio::contains(route.leaving, target.name)) {
      continue;
    }
    layout.forget_eviction(target.name);
    // `Eviction::before` stays unset. musterctl's controllers then leave the task to its producer,
    // as Karmada's do.
    layout.evictions.push_back(
        {{.cluster = target.name,
          .replicas = target.replicas,
          .purge_mode = mode,
          .reason = k_drained_reason,
          .message = cluster + " is being drained",
          .producer = drain_producer(cluster),
          .suppress_deletion = mode == PurgeMode::directly ? std::nullopt : std::optional(true),
          .created = situation.now}});
  }
  const Object& object = situation.binding.object;
  Json json = object.json();
  write_layout(json, layout);
  // If the scheduler has yet to write an affinity name to the status, replace that pending name.
  // The old name would move the workload away from its new targets.
  if (has_pending_status(situation.binding)) {
    set_pending_affinity(json, route.affinity);
  }
  for (Json& task : json["spec"]["gracefulEvictionTasks"]) {
    if (kubeio::contains(route.leaving, kubeio::text_at(task, "fromCluster"))) {
      task[k_clusters_before_field] = before;
    }
  }
  // A scheduler tries `clusterAffinities` starting at the entry in use. To reach an earlier entry,
  // it has to be told to reschedule from the first.
  const Placement& placement = situation.demand.placement;
  if (affinity_rank(placement, route.affinity) < affinity_rank(placement, layout.affinity)) {
    const auto scheduled = kubeio::parse_time(object.text("status.lastScheduledTime"));
    json["spec"]["rescheduleTriggeredAt"] =
        kubeio::format_time(std::max(situation.now, scheduled.value_or(Time()) + 1s));
  }
  return json;
}

std::optional<std::string> outdated_affinity(const Situation& situation) {
  const Demand& demand = situation.demand;
  const auto& affinities = demand.placement.affinities;
  if (demand.fresh || demand.placement_changed || demand.current.empty() ||
      (!demand.is_divided() && has_pending_status(situation.binding))) {
    return std::nullopt;
  }
  const auto covers_all = [&](const Affinity& affinity) {
    return std::all_of(demand.current.begin(), demand.current.end(), [&](const Target& target) {
      const Cluster* cluster = find_cluster(situation.fleet, target.name);
      return cluster != nullptr && affinity.matches(*cluster);
    });
  };
  const auto in_use = affinities.begin() + affinity_rank(demand.placement, demand.affinity);
  const auto found = std::find_if(in_use, affinities.end(), covers_all);
  return found == in_use || found == affinities.end() ? std::nullopt : std::optional(found->name);
}

}  // namespace core
