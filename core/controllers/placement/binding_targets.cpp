#include "core/controllers/placement/binding_targets.hpp"

#include <algorithm>

#include "core/helper/object_edit.hpp"

namespace core {
namespace {

// State that is stored in annotations because the binding's schema has no field for it. Karmada
// keeps such state in memory, or not at all.
constexpr const char* k_before_annotation = "musterctl.karmada.io/before-eviction";
constexpr const char* k_unhealthy_annotation = "musterctl.karmada.io/unhealthy-since";
constexpr const char* k_failed_annotation = "musterctl.karmada.io/failed-at";

std::map<std::string, Time> read_times(const Object& binding, const char* annotation) {
  std::map<std::string, Time> times;
  for (const auto& [cluster, text] : kubeio::map_at(annotation_json(binding, annotation), "")) {
    if (const auto time = kubeio::parse_time(text)) {
      times[cluster] = *time;
    }
  }
  return times;
}

void write_times(Json& binding, const char* annotation, const std::map<std::string, Time>& times) {
  Json json = Json::object();
  for (const auto& [cluster, time] : times) {
    json[cluster] = kubeio::format_time(time);
  }
  set_annotation_json(binding, annotation, json);
}

/// The JSON for an eviction task. Fields that musterctl does not read are kept from the stored
/// task.
Json task_json(const Json& binding, const EvictionTask& task) {
  Json json = {{"fromCluster", task.cluster}};
  bool has_purge_mode = false;
  for (const Json* stored : items_at(binding, "spec.gracefulEvictionTasks")) {
    if (stored->is_object() && text_at(*stored, "fromCluster") == task.cluster) {
      json = *stored;
      has_purge_mode = read_purge_mode(text_at(json, "purgeMode")) == task.purge_mode;
    }
  }
  // The CRDs of Karmada before 1.15 spell the purge modes differently, and reject today's words. In
  // every release, a task with no purge mode is graceful.
  if (!has_purge_mode) {
    const bool is_implied =
        task.producer == k_guard_producer && task.purge_mode == PurgeMode::gracefully;
    set_field(json, "purgeMode", is_implied ? "" : purge_mode_name(task.purge_mode));
  }
  json["reason"] = task.reason;
  json["producer"] = task.producer;
  set_field(json, "message", task.message);
  set_field(json, "replicas", task.replicas);
  set_field(json, "gracePeriodSeconds", task.grace_period.value_or(0s) / 1s);
  set_field(json, "creationTimestamp", task.created ? kubeio::format_time(*task.created) : "");
  json.erase("suppressDeletion");
  if (task.suppress_deletion) {
    json["suppressDeletion"] = *task.suppress_deletion;
  }
  return json;
}

void write_advance_holds(Json& binding, const std::vector<TargetCluster>& advance_holds) {
  const Json entry = {{"name", k_advance_holds_entry}, {"clusters", targets_json(advance_holds)}};
  Json entries = Json::array();
  bool has_entry = false;
  for (const Json* stored : items_at(binding, "spec.requiredBy")) {
    const bool is_entry = is_advance_holds_entry(*stored);
    has_entry = has_entry || is_entry;
    if (!is_entry || !advance_holds.empty()) {
      entries.push_back(is_entry ? entry : *stored);
    }
  }
  if (!has_entry && !advance_holds.empty()) {
    entries.push_back(entry);
  }
  if (has_entry || !advance_holds.empty()) {
    set_field(binding["spec"], "requiredBy", entries);
  }
}

void erase_target(std::vector<TargetCluster>& targets, const std::string& cluster) {
  std::erase_if(targets, [&](const TargetCluster& target) { return target.name == cluster; });
}

}  // namespace

const Eviction* BindingTargets::eviction_from(const std::string& cluster) const {
  const auto found = std::find_if(evictions.begin(), evictions.end(),
                                  [&](const Eviction& one) { return one.task.cluster == cluster; });
  return found == evictions.end() ? nullptr : &*found;
}

void BindingTargets::amend_eviction(const Eviction& amended) {
  std::replace_if(
      evictions.begin(), evictions.end(),
      [&](const Eviction& one) { return one.task.cluster == amended.task.cluster; }, amended);
}

void BindingTargets::lift_suppression(const std::string& cluster, const removal::Verdict& verdict) {
  removal::require(verdict);
  Eviction lifted = *eviction_from(cluster);
  lifted.task.suppress_deletion.reset();
  amend_eviction(lifted);
  erase_target(advance_holds, cluster);
}

void BindingTargets::end_eviction(const std::string& cluster, const removal::Verdict& verdict) {
  removal::require(verdict);
  forget_eviction(cluster);
}

void BindingTargets::forget_eviction(const std::string& cluster) {
  erase_target(advance_holds, cluster);
  std::erase_if(evictions, [&](const Eviction& one) { return one.task.cluster == cluster; });
}

BindingTargets read_binding_targets(const Binding& binding) {
  BindingTargets binding_targets{
      .targets = binding.clusters,
      .affinity = binding.object.text("status.schedulerObservingAffinityName"),
      .advance_holds = binding.advance_holds};
  std::sort(binding_targets.targets.begin(), binding_targets.targets.end());
  const Json before = annotation_json(binding.object, k_before_annotation);
  for (const EvictionTask& task : binding.evictions) {
    Eviction& eviction = binding_targets.evictions.emplace_back(Eviction{task});
    if (before.contains(task.cluster)) {
      eviction.before.emplace();
      for (const Json* target : items_at(before[task.cluster], "")) {
        eviction.before->push_back({text_at(*target, "name"), integer_at(*target, "replicas")});
      }
    }
  }
  binding_targets.unhealthy_since = read_times(binding.object, k_unhealthy_annotation);
  binding_targets.failed_at = read_times(binding.object, k_failed_annotation);
  return binding_targets;
}

std::vector<std::string> evictions_ended_by_others(const Binding& binding) {
  const Json before = annotation_json(binding.object, k_before_annotation);
  std::vector<std::string> clusters;
  for (const auto& [cluster, targets] : before.items()) {
    if (binding.eviction_from(cluster) == nullptr) {
      clusters.push_back(cluster);
    }
  }
  return clusters;
}

void write_binding_targets(Json& binding, const BindingTargets& binding_targets) {
  Json tasks = Json::array();
  Json before = Json::object();
  for (const Eviction& eviction : binding_targets.evictions) {
    tasks.push_back(task_json(binding, eviction.task));
    if (eviction.before) {
      before[eviction.task.cluster] = targets_json(*eviction.before);
    }
  }
  const Json targets = targets_json(binding_targets.targets);
  const Json& stored = at(binding, "spec.clusters");
  if (!std::is_permutation(targets.begin(), targets.end(), stored.begin(), stored.end())) {
    set_field(binding["spec"], "clusters", targets);
  }
  set_field(binding["spec"], "gracefulEvictionTasks", tasks);
  write_advance_holds(binding, binding_targets.advance_holds);
  set_annotation_json(binding, k_before_annotation, before);
  write_times(binding, k_unhealthy_annotation, binding_targets.unhealthy_since);
  write_times(binding, k_failed_annotation, binding_targets.failed_at);
}

Plan patch_binding_targets(const Binding& binding, const BindingTargets& binding_targets,
                           std::string reason) {
  Json json = binding.object.json();
  write_binding_targets(json, binding_targets);
  return patch_if_changed(binding, json, std::move(reason));
}

}  // namespace core
