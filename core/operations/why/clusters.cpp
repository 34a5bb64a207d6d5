#include <algorithm>

#include <fmt/core.h>

#include "core/api/kinds.hpp"
#include "core/api/well_known_labels.hpp"
#include "core/api/work.hpp"
#include "core/api/work_name.hpp"
#include "core/controllers/binding/status_aggregation.hpp"
#include "core/controllers/execution/work_status.hpp"
#include "core/controllers/placement/binding_state.hpp"
#include "core/controllers/placement/eviction_intent.hpp"
#include "core/helper/indexes.hpp"
#include "core/operations/doctor/checks.hpp"
#include "core/operations/why/explain.hpp"
#include "core/works/desired_work.hpp"
#include "core/works/work_report.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

using StopOutcome = TrailStop::Outcome;

const char* strategy_of(const Demand& demand) {
  if (!demand.is_divided()) {
    return "duplicated";
  }
  if (demand.placement.division == Division::static_weight) {
    return "divided by weight";
  }
  return demand.placement.division == Division::aggregated ? "packed into few clusters"
                                                           : "divided by free capacity";
}

/// Runs the scheduler's filters on the cluster, with the affinity in use if that matches the
/// cluster, and otherwise with the first affinity that does.
void apply_filters(const Demand& demand, const Cluster& cluster, TrailStop& stop) {
  const auto& affinities = demand.placement.affinities;
  const auto in_use = std::find_if(affinities.begin(), affinities.end(), [&](const Affinity& one) {
    return one.name == demand.affinity;
  });
  const Affinity& current = in_use != affinities.end() ? *in_use : affinities.front();
  const auto other = std::find_if(affinities.begin(), affinities.end(),
                                  [&](const Affinity& one) { return one.matches(cluster); });
  const Affinity& affinity =
      current.matches(cluster) || other == affinities.end() ? current : *other;
  if (const auto why = refusal(demand, affinity, cluster, {})) {
    stop.reason = "it " + *why;
    return;
  }
  stop.outcome = StopOutcome::eligible;
  const std::string group = affinity.name.empty() ? "" : " " + affinity.name;
  if (find_target(demand.current, cluster.name) != nullptr) {
    const Demand newcomer{demand.resource, demand.placement, demand.replicas, demand.requirements};
    if (const auto why = refusal(newcomer, affinity, cluster, {})) {
      stop.reason = fmt::format("it matches the affinity{}, and remains a target although it {}",
                                group, *why);
      return;
    }
  }
  stop.reason = fmt::format(
      "it matches the affinity{}, has no untolerated taint, and serves the kind", group);
  if (&affinity != &current) {
    stop.reason += "; the affinity in use is " + current.name;
  }
}

TrailEviction read_eviction(const Binding& binding, const EvictionTask& task, Duration timeout,
                            Time now) {
  const bool is_directly = task.purge_mode == PurgeMode::directly;
  TrailEviction eviction{.reason = task.reason + (task.message.empty() ? "" : ": " + task.message),
                         .purge_mode = is_directly                           ? "Directly"
                                       : task.purge_mode == PurgeMode::never ? "Never"
                                                                             : "Gracefully",
                         .started = task.created};
  if (task.suppress_deletion.value_or(false)) {
    const auto held = find_condition(binding.object, k_held_condition);
    eviction.outlook = held && held->status == "True"
                           ? held->message
                           : "its deletion is suppressed, and does not time out";
    return eviction;
  }
  eviction.deadline = task.created.value_or(now) + task.grace_period.value_or(timeout);
  eviction.outlook = is_directly
                         ? "the old copy is deleted at once"
                         : "the old copy is deleted when a replacement is healthy, and Karmada's "
                           "own controllers delete it at the timeout even without one";
  if (binding.clusters.empty()) {
    eviction.outlook += "; it has no replacement";
  }
  return eviction;
}

/// Appends whether core/removal would allow the old copy's deletion now. This is only advice: the
/// task's owner may not be running, or may be Karmada, which does not make these checks.
void add_verdict(View& view, const Binding& binding, const Cluster& cluster,
                 TrailEviction& eviction) {
  const removal::Intent intent = stored_intent(binding, cluster.name);
  const auto verdict =
      stored_assessor(view, cluster, {.reach = removal::Reach::optional}).judge(intent);
  if (verdict.is_present() && intent.kind == removal::Intent::Kind::moves &&
      eviction.outlook.find(verdict->why()) == std::string::npos) {
    eviction.outlook +=
        (verdict->allows() ? "; it may be removed now: " : "; it should stay for now: ") +
        verdict->why();
  }
}

void add_binding(const Binding& binding, const Demand& demand, const Cluster* cluster,
                 const Trail& trail, Duration timeout, TrailStop& stop) {
  if (cluster == nullptr) {
    stop.reason = trail.gaps.empty() ? "there is no such Cluster" : "its Cluster is unknown";
  } else if (kubeio::has(binding.object.json(), "spec.placement")) {
    apply_filters(demand, *cluster, stop);
  } else {
    stop.reason =
        "the object is only a dependency, and nothing that depends on it is on this cluster";
  }
  if (const Target* target = find_target(binding.clusters, stop.cluster)) {
    stop.outcome = StopOutcome::chosen;
    stop.replicas = demand.is_workload() ? std::optional(target->replicas) : std::nullopt;
    const Settings evicting{.failover = true, .no_execute_taint_eviction = true};
    stop.tolerated_until =
        cluster != nullptr ? eviction_time(*cluster, demand.placement, evicting) : std::nullopt;
  }
  for (const Requirer& requirer : binding.required_by) {
    if (stop.outcome != StopOutcome::chosen &&
        find_target(requirer.clusters, stop.cluster) != nullptr) {
      stop.outcome = StopOutcome::chosen;
      stop.reason = describe(ObjectRef{kinds::k_binding, requirer.ns, requirer.name}) +
                    " is there, and depends on it";
    }
  }
  for (const EvictionTask& task : binding.evictions) {
    if (task.cluster == stop.cluster) {
      stop.eviction = read_eviction(binding, task, timeout, trail.now);
      stop.outcome = stop.outcome == StopOutcome::chosen ? stop.outcome : StopOutcome::leaving;
    }
  }
}

/// Lists the overrides that were applied to the Work. Their values are left out, since an override
/// may contain a Secret's data.
std::vector<std::string> overrides_on(const Object& work, const std::string& ns) {
  std::vector<std::string> lines;
  for (const bool is_local : {false, true}) {
    const auto applied = kubeio::parse_json(
        work.annotation(is_local ? k_overrides_annotation : k_cluster_overrides_annotation));
    if (!applied) {
      continue;
    }
    for (const Json* entry : kubeio::items_at(*applied, "")) {
      std::vector<std::string> overriders;
      for (const auto& [name, rules] : kubeio::at(*entry, "overriders").items()) {
        overriders.push_back(name);
      }
      const ObjectRef policy{is_local ? kinds::k_override : kinds::k_cluster_override,
                             is_local ? ns : "", kubeio::text_at(*entry, "policyName")};
      lines.push_back(fmt::format("{} ({})", describe(policy), kubeio::join(overriders, ", ")));
    }
  }
  return lines;
}

std::string state_of_work(const Object& work, Time now) {
  if (work.is_terminating()) {
    return fmt::format("being deleted for {}, and held by {}",
                       time_span(now - *work.meta().deleted), holders_of(work));
  }
  if (kubeio::flag_at(work.json(), "spec.suspendDispatching")) {
    return "suspended";
  }
  const auto applied = find_condition(work, k_applied_condition);
  if (!applied) {
    return "not applied yet";
  }
  return applied->status == "True" ? "applied" : "not applied: " + applied->message;
}

void add_work(const Object& work, const Cluster* cluster, const Trail& trail, TrailStop& stop) {
  stop.work = describe(work.ref(kinds::k_work));
  stop.work_state = state_of_work(work, trail.now);
  stop.overrides = overrides_on(work, trail.ref.ns);
  const auto statuses = kubeio::items_at(work.json(), "status.manifestStatuses");
  const std::string health = statuses.empty() ? "" : kubeio::text_at(*statuses.front(), "health");
  // The last reported health is stale once the member is not Ready.
  stop.health = health.empty() || cluster == nullptr || !cluster->is_ready() ? "Unknown" : health;
  if (cluster != nullptr && !cluster->is_ready()) {
    stop.work_state += "; the member is not Ready";
  }
  if (trail.binding.empty()) {
    stop.reason = "none apply, since it has no binding";
    stop.outcome = work.is_terminating() ? StopOutcome::leaving : StopOutcome::chosen;
  } else if (stop.outcome != StopOutcome::chosen) {
    stop.outcome = StopOutcome::leaving;
  }
}

}  // namespace

void trail_stops(View& view, const FoundBinding& bound, Duration eviction_timeout, Trail& trail) {
  const Object* binding_object = bound.object ? &*bound.object : nullptr;
  const std::string work_name = work_ref("", trail.template_ref(), bound.ref.name).name;
  std::map<std::string, Cluster> clusters;
  std::map<std::string, Object> works;
  for (const Object& object : trail_list(view, {kinds::k_cluster}, Keep::once, trail)) {
    clusters.emplace(object.name(), read_cluster(object));
  }
  const std::size_t gaps = trail.gaps.size();
  for (const Object& work :
       trail_list(view, {.type = kinds::k_work, .field_selector = "metadata.name=" + work_name},
                  Keep::once, trail)) {
    const auto manifests = read_work(work).manifests;
    if (!manifests.empty() &&
        is_same_template(template_ref(manifests.front()), trail.template_ref())) {
      works.emplace(cluster_of_work(work.ns()), work);
    }
  }
  const bool knows_works = trail.gaps.size() == gaps;

  std::map<std::string, TrailStop> stops;
  for (const auto& [name, work] : works) {
    stops[name];
  }
  const Binding binding = binding_object != nullptr ? read_binding(*binding_object) : Binding();
  const Demand demand = read_demand(binding, read_layout(binding));
  if (binding_object != nullptr) {
    trail.binding = describe(binding_object->ref(binding.type()));
    trail.replicas = binding.replicas;
    trail.strategy = strategy_of(demand);
    trail.scheduled = find_condition(*binding_object, "Scheduled");
    for (const Requirer& requirer : binding.required_by) {
      trail.required_by.push_back(
          describe(ObjectRef{kinds::k_binding, requirer.ns, requirer.name}));
    }
    for (const auto& [name, cluster] : clusters) {
      stops[name];
    }
    for (const std::string& name : k_bindings_by_cluster.keys(*binding_object)) {
      stops[name];
    }
  }
  for (auto& [name, stop] : stops) {
    const Cluster* cluster = clusters.contains(name) ? &clusters.at(name) : nullptr;
    stop.cluster = name;
    if (binding_object != nullptr) {
      add_binding(binding, demand, cluster, trail, eviction_timeout, stop);
    }
    if (stop.eviction && cluster != nullptr) {
      add_verdict(view, binding, *cluster, *stop.eviction);
    }
    if (works.contains(name)) {
      add_work(works.at(name), cluster, trail, stop);
    } else if (stop.outcome <= StopOutcome::leaving) {
      stop.work_state = knows_works ? "none" : "unknown";
      stop.health = "Unknown";
    }
    if (const std::string refusal = work_refusal(binding, name); !refusal.empty()) {
      stop.work_state += "; " + refusal;
    }
    trail.stops.push_back(std::move(stop));
  }
  std::stable_sort(trail.stops.begin(), trail.stops.end(),
                   [](const TrailStop& a, const TrailStop& b) { return a.outcome < b.outcome; });
}

}  // namespace core
