#include "core/controllers/placement/binding_state.hpp"

#include <algorithm>

#include "core/api/kinds.hpp"
#include "core/api/names.hpp"
#include "core/api/work.hpp"
#include "core/api/work_name.hpp"
#include "core/controllers/placement/dependencies.hpp"
#include "core/helper/indexes.hpp"
#include "core/helper/object_edit.hpp"
#include "core/removal/data.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

/// Leaves out a Work that has the detach finalizer: a detach is deleting that Work on purpose, so
/// it must not be restored.
std::vector<std::string> binding_ids_if_terminating(const Object& work) {
  return work.is_terminating() && !work.has_finalizer(k_detach_finalizer)
             ? k_works_by_binding.keys(work)
             : std::vector<std::string>();
}

const Index k_terminating_works{"terminating copies by binding", binding_ids_if_terminating};

bool differs_beyond_summaries(const Object& before, const Object& after) {
  const auto differs = [&](const char* path) {
    return at(before.json(), path) != at(after.json(), path);
  };
  return before.is_terminating() != after.is_terminating() || differs("metadata.labels") ||
         differs("spec") || differs("status.conditions") || differs("status.apiEnablements");
}

const Predicate k_all_but_summaries{"all but load", differs_beyond_summaries};

/// The placement with `clusterAffinities` reduced to the affinity in use, since a change to the
/// other affinities is no reason to schedule again.
Json with_active_affinity(Json placement, const std::string& affinity) {
  for (const Json* group : items_at(placement, "clusterAffinities")) {
    if (text_at(*group, "affinityName") == affinity) {
      placement["clusterAffinities"] = Json(*group);
      break;
    }
  }
  return placement;
}

/// Whether the binding was last scheduled with this placement, according to its applied-placement
/// annotation.
bool has_applied(const Object& binding, const Json& placement, const std::string& affinity) {
  const std::string& applied = binding.annotation(k_applied_placement_annotation);
  return !applied.empty() &&
         (applied == kubeio::to_text(placement) ||
          with_active_affinity(annotation_json(binding, k_applied_placement_annotation),
                               affinity) == with_active_affinity(placement, affinity));
}

std::shared_ptr<const void> digest_fleet(const Objects& clusters) {
  auto fleet = std::make_shared<Fleet>();
  std::transform(clusters.begin(), clusters.end(), std::back_inserter(*fleet), read_cluster);
  return fleet;
}

Required<std::shared_ptr<const Fleet>> whole_fleet(View& view) {
  const auto fleet =
      view.digest(k_control_plane, {.type = kinds::k_cluster}, k_all_but_summaries, digest_fleet);
  if (fleet.is_unknown()) {
    return fleet.unknown();
  }
  return std::static_pointer_cast<const Fleet>(*fleet);
}

Observed<Cluster> read_one_cluster(View& view, const std::string& name) {
  const auto seen = view.get(k_control_plane, {kinds::k_cluster, "", name}, k_all_but_summaries);
  if (seen.is_unknown()) {
    return seen.unknown();
  }
  return seen.is_present() ? Observed<Cluster>(read_cluster(*seen)) : Absent();
}

/// Reads the Clusters in `names`, a list separated by spaces. Returns null unless every one of them
/// exists, is Ready and has no taint.
std::shared_ptr<const Fleet> read_healthy_clusters(View& view, const std::string& names) {
  auto fleet = std::make_shared<Fleet>();
  for (const std::string& name : kubeio::split(names, ' ')) {
    const auto seen = view.get(k_control_plane, {kinds::k_cluster, "", name}, k_all_but_summaries);
    if (!seen.is_present()) {
      return nullptr;
    }
    const Cluster& cluster = fleet->emplace_back(read_cluster(*seen));
    if (!cluster.is_ready() || !cluster.taints.empty()) {
      return nullptr;
    }
  }
  return fleet;
}

/// Reads only the Clusters that the binding names. Returns null if other clusters may matter, as
/// they do for an eviction: whether evictions are paused depends on every cluster.
std::shared_ptr<const Fleet> named_clusters(View& view, const Binding& binding) {
  const Json& spec = at(binding.object.json(), "spec");
  if (!binding.evictions.empty() || kubeio::has(spec, "failover.application")) {
    return nullptr;
  }
  std::vector<std::string> names = target_names(binding.clusters);
  for (const ClusterAffinity& affinity : read_placement(at(spec, "placement")).affinities) {
    if (affinity.cluster_names.empty()) {
      return nullptr;
    }
    names.insert(names.end(), affinity.cluster_names.begin(), affinity.cluster_names.end());
  }
  std::sort(names.begin(), names.end());
  names.erase(std::unique(names.begin(), names.end()), names.end());
  const auto has_space = [](const std::string& name) {
    return name.find(' ') != std::string::npos;
  };
  const auto leaving =
      view.lookup(k_control_plane, {kinds::k_work}, k_terminating_works, binding.id);
  if (!leaving.is_present() || !leaving->empty() ||
      std::any_of(names.begin(), names.end(), has_space)) {
    return nullptr;
  }
  // A memoised result has the resource summaries from when it was first read. That is good enough
  // only for a binding with no replicas, whose scheduling ignores the summaries.
  const std::string list = kubeio::join(names, " ");
  return binding.replicas > 0 ? read_healthy_clusters(view, list)
                              : *view.derived<read_healthy_clusters>(list);
}

/// Excludes the clusters of the affinities that come before the one that a drain has chosen. A
/// drain triggers a reschedule so that the scheduler arrives at that affinity. A cluster of an
/// earlier affinity that has recovered in the meantime must not replace the drain's destination.
void keep_drain_route(const Binding& binding, const Fleet& fleet,
                      ScheduleRequest& schedule_request) {
  const auto is_drained = [](const EvictionTask& task) { return task.reason == k_drained_reason; };
  const bool is_rebalance = schedule_request.fresh && !schedule_request.placement_changed;
  if (!is_rebalance || schedule_request.current.empty() ||
      std::none_of(binding.evictions.begin(), binding.evictions.end(), is_drained)) {
    return;
  }
  const auto& affinities = schedule_request.placement.affinities;
  const auto route =
      std::find_if(affinities.begin(), affinities.end(), [&](const ClusterAffinity& one) {
        return matches_all(one, fleet, schedule_request.current);
      });
  for (const Cluster& cluster : fleet) {
    const auto matches = [&](const ClusterAffinity& one) { return one.matches(cluster); };
    if (route != affinities.end() && !matches(*route) &&
        std::any_of(affinities.begin(), route, matches)) {
      schedule_request.excluded_clusters.push_back(cluster.name);
    }
  }
}

}  // namespace

WorkSummary summarise_work(const Object& work) {
  const Object manifest = first_manifest(work).value_or(Object());
  return {.cluster = cluster_of_work(work.ns()),
          .created = work.meta().created,
          .terminating = work.is_terminating(),
          .replicas = integer_at(manifest.json(), "spec.replicas")};
}

Required<Fleet> read_fleet(View& view) {
  const auto fleet = whole_fleet(view);
  return fleet.is_unknown() ? Required<Fleet>(fleet.unknown()) : **fleet;
}

std::shared_ptr<const Observed<Cluster>> read_fleet_member(View& view, const std::string& name) {
  return view.derived<read_one_cluster>(name);
}

Required<std::shared_ptr<const Fleet>> read_fleet_for(View& view, const Binding& binding) {
  if (auto named = named_clusters(view, binding)) {
    return named;
  }
  return whole_fleet(view);
}

void watch_resource_summaries(View& view) {
  static_cast<void>(view.list(k_control_plane, {.type = kinds::k_cluster}, ReadMode::watch_all));
}

ScheduleRequest read_schedule_request(const Binding& binding,
                                      const BindingTargets& binding_targets) {
  const Object& object = binding.object;
  const Json& placement = at(object.json(), "spec.placement");
  const auto triggered = kubeio::parse_time(object.text("spec.rescheduleTriggeredAt"));
  const auto scheduled = kubeio::parse_time(object.text("status.lastScheduledTime"));
  ScheduleRequest schedule_request{
      .resource = binding.resource,
      .placement = read_placement(placement),
      .replicas = std::clamp<std::int64_t>(binding.replicas, 0, INT32_MAX),
      .current = binding_targets.targets,
      .affinity = binding_targets.affinity,
      .placement_changed = !has_applied(object, placement, binding_targets.affinity),
      .fresh = triggered && scheduled && *triggered > *scheduled};
  if (kubeio::has(object.json(), "spec.replicaRequirements")) {
    schedule_request.requirements = Object(at(object.json(), "spec.replicaRequirements"));
  }
  for (const EvictionTask& task : binding.evictions) {
    const bool only_keeps_copy = task.reason == k_parent_evicted_reason ||
                                 task.reason == k_volume_kept_reason ||
                                 task.reason == k_cancelled_reason;
    if (!only_keeps_copy && !binding_targets.is_target(task.cluster)) {
      schedule_request.excluded_clusters.push_back(task.cluster);
    }
  }
  return schedule_request;
}

Required<BindingState> read_placement_state(View& view, const Binding& binding, const Fleet& fleet,
                                            const Settings& settings) {
  const bool is_evicting = !binding.evictions.empty() || !binding.advance_holds.empty();
  auto works = view.lookup(k_control_plane, {kinds::k_work}, k_terminating_works, binding.id);
  if (works.is_present() && (is_evicting || !works->empty())) {
    works = view.lookup(k_control_plane, {kinds::k_work}, k_works_by_binding, binding.id);
  }
  if (works.is_unknown()) {
    return works.unknown();
  }
  BindingState state{.settings = settings,
                     .fleet = fleet,
                     .binding = binding,
                     .binding_targets = read_binding_targets(binding),
                     .now = view.server_time(k_control_plane),
                     .is_scheduled_here = binding.is_schedulable()};
  state.schedule_request = read_schedule_request(binding, state.binding_targets);
  keep_drain_route(binding, fleet, state.schedule_request);
  for (const Object& work : *works) {
    state.works.push_back(summarise_work(work));
  }
  // Under `Directly`, a Work that an earlier binding of this template left on the evicted cluster
  // counts as an old copy too.
  for (const EvictionTask& task : binding.evictions) {
    const auto work =
        view.get(k_control_plane, work_ref(task.cluster, binding), ReadMode::watch_all);
    if (task.purge_mode == PurgeMode::directly && work.is_present() &&
        work->label(binding.id_label()) != binding.id) {
      state.works.push_back(summarise_work(*work));
    }
  }
  return state;
}

Required<BindingState> read_binding_state(View& view, const Binding& binding, const Fleet& fleet,
                                          const Settings& settings) {
  const auto placed = read_placement_state(view, binding, fleet, settings);
  if (placed.is_unknown()) {
    return placed.unknown();
  }
  const bool is_data = settings.guards.keeps_data && removal::is_data_kind(binding.resource);
  const auto opt_in = is_data ? removal::has_opt_in(view, binding) : false;
  const auto job =
      settings.guards.leaves_finished_jobs ? read_job_state(view, binding) : JobState();
  if (const Unknown* unknown = first_unknown(opt_in, job)) {
    return *unknown;
  }
  BindingState state = *placed;
  state.is_data = is_data && !*opt_in;
  state.job = *job;
  if (!binding.evictions.empty() && binding.propagate_deps) {
    const auto unprotected = unprotected_dependency_clusters(view, binding);
    if (unprotected.is_unknown()) {
      return unprotected.unknown();
    }
    state.unprotected_dependency_clusters = *unprotected;
  }
  return state;
}

std::vector<Step> report_holds(View& view, const Binding& binding,
                               const std::vector<EvictionHold>& holds, Json& status) {
  if (holds.empty()) {
    remove_condition(status, k_eviction_held_condition);
    return {};
  }
  std::vector<std::string> messages;
  std::vector<Step> events;
  for (const EvictionHold& hold : holds) {
    messages.push_back(hold.message);
    events.push_back(binding_event(view, binding, {hold.reason, hold.message, true}));
  }
  // A copy that is kept for its data needs no attention, so its reason must not hide another.
  const auto other = std::find_if(holds.begin(), holds.end(), [](const EvictionHold& hold) {
    return hold.reason != std::string(k_volume_kept_reason);
  });
  set_condition(
      status, {k_eviction_held_condition, "True",
               (other != holds.end() ? *other : holds.front()).reason, kubeio::join(messages, "; "),
               view.server_time(k_control_plane), binding.object.meta().generation});
  return events;
}

}  // namespace core
