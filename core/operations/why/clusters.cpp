#include <algorithm>
#include <map>
#include <set>

#include <fmt/core.h>

#include "core/api/kinds.hpp"
#include "core/api/names.hpp"
#include "core/api/well_known_labels.hpp"
#include "core/api/work.hpp"
#include "core/api/work_name.hpp"
#include "core/controllers/binding/status_aggregation.hpp"
#include "core/controllers/placement/binding_state.hpp"
#include "core/controllers/placement/eviction_intent.hpp"
#include "core/helper/indexes.hpp"
#include "core/operations/doctor/checks.hpp"
#include "core/operations/why/explain.hpp"
#include "core/works/work_report.hpp"
#include "kubeio/base/text.hpp"

namespace core {
namespace {

using ClusterOutcome = ClusterResult::Outcome;

const char* strategy_of(const ScheduleRequest& request) {
  if (!request.is_divided()) {
    return "duplicated";
  }
  if (request.placement.division == Division::static_weight) {
    return "divided by weight";
  }
  return request.placement.division == Division::aggregated ? "packed into few clusters"
                                                            : "divided by free capacity";
}

/// Runs the scheduler's filters on the cluster, with the affinity in use if that matches the
/// cluster, and otherwise with the first affinity that does.
void apply_filters(const ScheduleRequest& request, const Cluster& cluster, ClusterResult& result) {
  const auto& affinities = request.placement.affinities;
  const auto in_use =
      std::find_if(affinities.begin(), affinities.end(),
                   [&](const ClusterAffinity& one) { return one.name == request.affinity; });
  const ClusterAffinity& current = in_use != affinities.end() ? *in_use : affinities.front();
  const auto other = std::find_if(affinities.begin(), affinities.end(),
                                  [&](const ClusterAffinity& one) { return one.matches(cluster); });
  const ClusterAffinity& affinity =
      current.matches(cluster) || other == affinities.end() ? current : *other;
  if (const auto why = filter_cluster(request, affinity, cluster, {})) {
    result.reason = "it " + *why;
    return;
  }
  result.outcome = ClusterOutcome::eligible;
  const std::string group = affinity.name.empty() ? "" : " " + affinity.name;
  if (find_target(request.current, cluster.name) != nullptr) {
    const ScheduleRequest newcomer{request.resource, request.placement, request.replicas,
                                   request.requirements};
    if (const auto why = filter_cluster(newcomer, affinity, cluster, {})) {
      result.reason = fmt::format("it matches the affinity{}, and remains a target although it {}",
                                  group, *why);
      return;
    }
  }
  result.reason = fmt::format(
      "it matches the affinity{}, has no untolerated taint, and serves the kind", group);
  if (&affinity != &current) {
    result.reason += "; the affinity in use is " + current.name;
  }
}

EvictionSummary read_eviction(const Binding& binding, const EvictionTask& task, Duration timeout,
                              Time now) {
  const bool is_directly = task.purge_mode == PurgeMode::directly;
  EvictionSummary eviction{
      .reason = task.reason + (task.message.empty() ? "" : ": " + task.message),
      .purge_mode = purge_mode_name(task.purge_mode),
      .started = task.created};
  if (task.suppress_deletion.value_or(false)) {
    const auto held = find_condition(binding.object, k_eviction_held_condition);
    eviction.outlook = held && held->status == "True"
                           ? held->message
                           : "its deletion is suppressed, and does not time out";
    return eviction;
  }
  eviction.deadline = task.deadline(now, timeout);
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
                 EvictionSummary& eviction) {
  const removal::Intent intent = stored_intent(binding, cluster.name);
  const auto verdict =
      stored_assessor(view, cluster, {.member_access = removal::MemberAccess::optional})
          .judge(intent);
  // A `Directly` eviction waits for no healthy replacement, but it does need a destination.
  const bool has_no_destination = binding.has_placement() && binding.clusters.empty();
  if (verdict.is_present() && intent.kind == removal::Intent::Kind::moves &&
      !(verdict->allows() && has_no_destination) &&
      eviction.outlook.find(verdict->why()) == std::string::npos) {
    eviction.outlook +=
        (verdict->allows() ? "; it may be removed now: " : "; it should stay for now: ") +
        verdict->why();
  }
}

void add_binding(const Binding& binding, const ScheduleRequest& request, const Cluster* cluster,
                 const Explanation& explanation, Duration timeout, ClusterResult& result) {
  if (cluster == nullptr) {
    result.reason =
        explanation.gaps.empty() ? "there is no such Cluster" : "its Cluster is unknown";
  } else if (binding.has_placement()) {
    apply_filters(request, *cluster, result);
  } else {
    result.reason =
        "the object is only a dependency, and nothing that depends on it is on this cluster";
  }
  if (const TargetCluster* target = find_target(binding.clusters, result.cluster)) {
    result.outcome = ClusterOutcome::chosen;
    result.replicas = request.is_workload() ? std::optional(target->replicas) : std::nullopt;
    result.tolerated_until = cluster != nullptr
                                 ? eviction_time(*cluster, request.placement, k_evicting_settings)
                                 : std::nullopt;
  }
  for (const BindingSnapshot& requirer : binding.required_by) {
    if (result.outcome != ClusterOutcome::chosen &&
        find_target(requirer.clusters, result.cluster) != nullptr) {
      result.outcome = ClusterOutcome::chosen;
      result.reason = describe(requirer.ref()) + " is there, and depends on it";
    }
  }
  for (const EvictionTask& task : binding.evictions) {
    if (task.cluster == result.cluster) {
      result.eviction = read_eviction(binding, task, timeout, explanation.now);
      result.outcome =
          result.outcome == ClusterOutcome::chosen ? result.outcome : ClusterOutcome::leaving;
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
    for (const Json* entry : items_at(*applied, "")) {
      std::vector<std::string> overriders;
      for (const auto& [name, rules] : at(*entry, "overriders").items()) {
        overriders.push_back(name);
      }
      const ObjectRef policy{is_local ? kinds::k_override : kinds::k_cluster_override,
                             is_local ? ns : "", text_at(*entry, "policyName")};
      lines.push_back(fmt::format("{} ({})", describe(policy), kubeio::join(overriders, ", ")));
    }
  }
  return lines;
}

std::string state_of_work(const Object& work, Time now) {
  if (work.is_terminating()) {
    return fmt::format("being deleted for {}, and held by {}",
                       time_span(now - *work.meta().deleted), describe_finalizers(work));
  }
  if (read_work(work).suspended) {
    return "suspended";
  }
  const auto applied = find_condition(work, k_applied_condition);
  if (!applied) {
    return "not applied yet";
  }
  return applied->status == "True" ? "applied" : "not applied: " + applied->message;
}

void add_work(const Object& work, const Cluster* cluster, const Explanation& explanation,
              ClusterResult& result) {
  result.work = describe(work.ref(kinds::k_work));
  result.work_state = state_of_work(work, explanation.now);
  result.overrides = overrides_on(work, explanation.ref.ns);
  const std::string& health = text_at(manifest_status(work), "health");
  // The last reported health is stale once the member is not Ready.
  result.health = health.empty() || cluster == nullptr || !cluster->is_ready() ? "Unknown" : health;
  if (cluster != nullptr && !cluster->is_ready()) {
    result.work_state += "; the member is not Ready";
  }
  if (explanation.binding.empty()) {
    result.reason = "none apply, since it has no binding";
    result.outcome = work.is_terminating() ? ClusterOutcome::leaving : ClusterOutcome::chosen;
  } else if (result.outcome != ClusterOutcome::chosen) {
    result.outcome = ClusterOutcome::leaving;
  }
}

}  // namespace

void explain_clusters(View& view, const FoundBinding& bound, Duration eviction_timeout,
                      Explanation& explanation) {
  const std::string work_name = work_ref("", explanation.template_ref(), bound.ref.name).name;
  std::map<std::string, Cluster> clusters;
  std::map<std::string, Object> works;
  for (const Object& object :
       list_for_explanation(view, {kinds::k_cluster}, ReadMode::once, explanation)) {
    clusters.emplace(object.name(), read_cluster(object));
  }
  const std::size_t gaps = explanation.gaps.size();
  for (const Object& work : list_for_explanation(
           view, {.type = kinds::k_work, .field_selector = "metadata.name=" + work_name},
           ReadMode::once, explanation)) {
    if (is_same_template(template_of_work(work), explanation.template_ref())) {
      works.emplace(cluster_of_work(work.ns()), work);
    }
  }
  const bool knows_works = explanation.gaps.size() == gaps;

  std::set<std::string> names;
  for (const auto& [name, work] : works) {
    names.insert(name);
  }
  const Binding binding = bound.object ? read_binding(*bound.object) : Binding();
  const ScheduleRequest request = read_schedule_request(binding, read_binding_targets(binding));
  if (bound.object) {
    explanation.binding = describe(binding.ref());
    explanation.replicas = binding.replicas;
    explanation.strategy = strategy_of(request);
    explanation.scheduled = find_condition(binding.object, "Scheduled");
    for (const BindingSnapshot& requirer : binding.required_by) {
      explanation.required_by.push_back(describe(requirer.ref()));
    }
    for (const auto& [name, cluster] : clusters) {
      names.insert(name);
    }
    const auto named_by_binding = k_bindings_by_cluster.keys(binding.object);
    names.insert(named_by_binding.begin(), named_by_binding.end());
  }
  for (const std::string& name : names) {
    const Cluster* cluster = clusters.contains(name) ? &clusters.at(name) : nullptr;
    ClusterResult& result = explanation.cluster_results.emplace_back(ClusterResult{name});
    if (bound.object) {
      add_binding(binding, request, cluster, explanation, eviction_timeout, result);
    }
    if (result.eviction && cluster != nullptr) {
      add_verdict(view, binding, *cluster, *result.eviction);
    }
    if (works.contains(name)) {
      add_work(works.at(name), cluster, explanation, result);
    } else if (result.outcome <= ClusterOutcome::leaving) {
      result.work_state = knows_works ? "none" : "unknown";
      result.health = "Unknown";
    }
    if (const std::string refusal = work_write_failure(binding, name); !refusal.empty()) {
      result.work_state += "; " + refusal;
    }
  }
  std::stable_sort(
      explanation.cluster_results.begin(), explanation.cluster_results.end(),
      [](const ClusterResult& a, const ClusterResult& b) { return a.outcome < b.outcome; });
}

}  // namespace core
