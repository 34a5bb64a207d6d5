#include "core/operations/guard/advance_holds.hpp"

#include <algorithm>

#include "core/controllers/placement/binding_state.hpp"
#include "core/removal/data.hpp"

namespace core {
namespace {

/// How long to wait for a scheduler that does not report the generation that it has observed.
constexpr Duration k_scheduler_silence = 15s;

/// Whether karmada-scheduler would find a replacement for any one target that is evicted.
bool has_destination(const ScheduleRequest& request, const Fleet& fleet) {
  // Without this guard, the scheduler never returns to an affinity before the one in use.
  const Guards as_karmada{.needs_destination = false};
  return std::all_of(request.current.begin(), request.current.end(), [&](const auto& target) {
    ScheduleRequest evicting = request;
    evicting.fresh = false;
    evicting.evicting = true;
    evicting.excluded_clusters.push_back(target.name);
    const Schedule result = schedule(evicting, fleet, as_karmada);
    return result.succeeded() && !replacements(request, request.current, result.targets).empty();
  });
}

/// Under `Directly`, a taint leaves no time to react. So a copy that would have to stay is held at
/// all times: data, or an object with no destination. Any other workload is not, because it could
/// run on two clusters if `guard` were gone.
bool is_always_held(View& view, const Binding& binding, const BindingTargets& next) {
  if (!binding.purges_directly()) {
    return false;
  }
  if (removal::is_data_kind(binding.resource)) {
    return true;
  }
  const auto fleet = read_fleet_for(view, binding);
  return fleet.is_unknown() ? !binding.advance_holds.empty()
                            : !has_destination(read_schedule_request(binding, next), **fleet);
}

bool is_attached(const Observed<Cluster>& cluster) {
  return cluster.is_present() && !cluster->object.is_terminating();
}

}  // namespace

Plan await_scheduler(View& view, const Binding& binding, GuardMode mode) {
  const std::int64_t generation = binding.object.meta().generation;
  if (integer_at(binding.object.json(), "status.schedulerObservedGeneration") >= generation) {
    return {};
  }
  const Time limit =
      view.since("unobserved generation " + std::to_string(generation)) + k_scheduler_silence;
  return view.now() >= limit
             ? Plan()
             : pause_until(limit, binding, mode, "the scheduler has not observed its binding yet");
}

Risk risk_on(View& view, const Binding& binding, const std::string& cluster) {
  const auto seen = read_fleet_member(view, cluster);
  if (!is_attached(*seen)) {
    return Risk::none;
  }
  const Cluster& member = **seen;
  const Json& spec = at(binding.object.json(), "spec");
  const auto due =
      member.taints.empty()
          ? std::nullopt
          : eviction_time(member, read_placement(at(spec, "placement")), k_evicting_settings);
  if (due && *due <= view.server_time(k_control_plane)) {
    return Risk::taint;
  }
  if (!lists_api(member, binding.resource)) {
    return Risk::missing_api;
  }
  if (due) {
    return Risk::later_taint;
  }
  // The releases that call the purge mode `Immediately` would start the replacement beside a copy
  // that is held.
  const bool is_failing = kubeio::has(spec, "failover.application") &&
                          text_at(spec, "failover.application.purgeMode") != "Immediately" &&
                          binding.health_in(cluster) == Health::unhealthy;
  return is_failing ? Risk::unhealthy : Risk::none;
}

Plan update_advance_holds(View& view, const Binding& binding, GuardMode mode,
                          BindingTargets& next) {
  Plan plan;
  next.advance_holds.clear();
  // Karmada would give a share of a divided Job's completions to a cluster that is only held.
  const bool can_hold_targets =
      binding.has_placement() && !(binding.resource.is(kinds::k_job) && binding.divides_replicas());
  const bool holds_always = can_hold_targets && is_always_held(view, binding, next);
  // A replacement that must not start yet gets no hold that would make Karmada create its Work.
  const bool is_replacement_blocked =
      std::any_of(next.evictions.begin(), next.evictions.end(),
                  [](const Eviction& eviction) { return eviction.task.blocks_replacement(); });
  for (const TargetCluster& target :
       can_hold_targets ? next.targets : std::vector<TargetCluster>()) {
    const bool is_held = find_target(binding.advance_holds, target.name) != nullptr;
    const bool is_at_risk = risk_on(view, binding, target.name) != Risk::none ||
                            (holds_always && (is_held || !is_replacement_blocked) &&
                             is_attached(*read_fleet_member(view, target.name)));
    bool holds =
        !binding.is_target(target.name) || (may_hold_in_advance(mode, is_held) && is_at_risk);
    if (is_held && !holds) {
      const Plan waiting = await_scheduler(view, binding, mode);
      holds = waiting.requeue_at.has_value();
      plan.merge(waiting);
    }
    if (holds) {
      next.advance_holds.push_back(target);
    }
  }
  for (const auto& [task, before] : next.evictions) {
    if (!task.is_guard_hold() || next.is_target(task.cluster)) {
      continue;
    }
    // Karmada ignores `suppressDeletion` when it deletes the Work of a `Directly` task. With the
    // advance hold that Work stays, and while it stays Karmada starts no replacement.
    bool holds = task.purge_mode == PurgeMode::directly;
    // Older graceful eviction controllers patch the tasks with no precondition, and so can remove a
    // hold that has only just been written.
    const Duration left =
        task.created.value_or(Time()) + k_karmada_reaction - view.server_time(k_control_plane);
    if (!holds && can_hold_targets && before && left > 0s && left <= k_karmada_reaction) {
      holds = true;
      plan.merge(pause_until(view.now() + left, binding, mode, "its hold is too new to rely on"));
    }
    if (holds) {
      next.advance_holds.push_back({task.cluster, task.replicas});
    }
  }
  std::sort(next.advance_holds.begin(), next.advance_holds.end());
  return plan;
}

Plan pause_until(Time time, const Binding& binding, GuardMode mode, std::string cause) {
  Plan plan{.requeue_at = time};
  if (mode != GuardMode::watch) {
    plan.waits.push_back({.cluster = k_control_plane.cluster,
                          .object = describe_template(binding.resource),
                          .cause = std::move(cause),
                          .next = "run the same command again"});
  }
  return plan;
}

}  // namespace core
