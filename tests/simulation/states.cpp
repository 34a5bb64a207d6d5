#include "tests/simulation/states.hpp"

#include <algorithm>

#include "kubeio/base/text.hpp"

namespace simulation {
namespace {

using kubeio::integer_at;
using kubeio::items_at;
using kubeio::text_at;

/// Null unless the status has that condition, and it is true.
const Json* true_condition(const Json& status, const char* type) {
  for (const Json* condition : items_at(status, "conditions")) {
    if (text_at(*condition, "type") == type && text_at(*condition, "status") == "True") {
      return condition;
    }
  }
  return nullptr;
}

Json changes(const Json& before, const Json& after) {
  if (!before.is_object() || !after.is_object()) {
    return after;
  }
  Json patch = Json::object();
  for (const auto& [key, value] : before.items()) {
    if (!after.contains(key)) {
      patch[key] = nullptr;
    }
  }
  for (const auto& [key, value] : after.items()) {
    if (const Json& old = before[key]; old != value && key != "resourceVersion") {
      patch[key] = changes(old, value);
    }
  }
  return patch;
}

}  // namespace

bool has_unsupported_field(const std::optional<Object>& binding) {
  return binding && !binding->is_terminating() && kubeio::has(binding->json(), "spec.novelty");
}

bool is_healthy(const Object& copy) {
  const auto healthy = status_patch(copy, true);
  return !healthy || copy.text("kind") == "Job" ||
         kubeio::at(copy.json(), "status") == healthy->json()["status"];
}

bool is_managed(const Object& copy) {
  return copy.label("karmada.io/managed") == "true";
}

bool is_ready(const Object& cluster) {
  return true_condition(cluster.json()["status"], "Ready") != nullptr;
}

Version version_of(const Json& object) {
  return {integer_at(object, "spec.replicas"),
          text_at(object, "spec.revision") + text_at(object, "data.revision")};
}

WorkState read_work_state(const std::optional<Object>& work) {
  if (!work) {
    return {};
  }
  const Version version = version_of(*items_at(work->json(), "spec.workload.manifests").at(0));
  if (work->is_terminating()) {
    return {.is_terminating = true, .version = version};
  }
  const Json& status = work->json()["status"];
  const Json* applied = true_condition(status, "Applied");
  WorkState state{.exists = true,
                  .version = version,
                  .is_applied = applied != nullptr && integer_at(*applied, "observedGeneration") ==
                                                          work->meta().generation};
  for (const Json* report : items_at(status, "manifestStatuses")) {
    state.is_healthy = text_at(*report, "health") == "Healthy";
    state.has_finished = true_condition((*report)["status"], "Complete") != nullptr;
  }
  return state;
}

bool BindingSpec::wants_own_work_in(const std::string& cluster) const {
  const auto task = tasks.find(cluster);
  return targets.contains(cluster) ||
         (task != tasks.end() &&
          (task->second.suppressed || task->second.purge_mode != "Directly"));
}

bool BindingSpec::is_required_on(const std::string& cluster) const {
  return kubeio::contains(required_on, cluster);
}

BindingSpec read_binding_spec(const std::optional<Object>& binding) {
  if (!binding || binding->is_terminating()) {
    return {};
  }
  const Json& spec = kubeio::at(binding->json(), "spec");
  BindingSpec binding_spec{
      .allowed = kubeio::texts_at(spec, "placement.clusterAffinity.clusterNames"),
      .replicas = integer_at(spec, "replicas"),
      .has_unsupported_field = has_unsupported_field(binding)};
  for (const Json* requirer : items_at(spec, "requiredBy")) {
    Names& clusters = text_at(*requirer, "name") == "musterctl-guard" ? binding_spec.held_in_advance
                                                                      : binding_spec.required_on;
    for (const Json* target : items_at(*requirer, "clusters")) {
      clusters.push_back(text_at(*target, "name"));
    }
  }
  for (const Json* group : items_at(spec, "placement.clusterAffinities")) {
    binding_spec.allowed.push_back(text_at(*group, "affinityName"));
  }
  for (const Json* target : items_at(spec, "clusters")) {
    binding_spec.targets[text_at(*target, "name")] = integer_at(*target, "replicas");
  }
  for (const Json* task : items_at(spec, "gracefulEvictionTasks")) {
    binding_spec.tasks[text_at(*task, "fromCluster")] = {
        text_at(*task, "reason"), text_at(*task, "purgeMode"),
        kubeio::flag_at(*task, "suppressDeletion"),
        text_at(*task, "producer") == "musterctl guard"};
  }
  return binding_spec;
}

std::int64_t total(const ReplicasByCluster& targets) {
  std::int64_t sum = 0;
  for (const auto& [cluster, replicas] : targets) {
    sum += replicas;
  }
  return sum;
}

ReplicasByCluster gained_targets(const App& app, const ReplicasByCluster& before,
                                 ReplicasByCluster after) {
  std::erase_if(after, [&](const auto& target) {
    const auto old = before.find(target.first);
    return old != before.end() && (!app.is_divided() || target.second <= old->second);
  });
  return after;
}

std::string cluster_of(const Object& work) {
  return work.ns().substr(std::string_view("karmada-es-").size());
}

std::string manifest_name_of(const Object& work) {
  return text_at(*items_at(work.json(), "spec.workload.manifests").at(0), "metadata.name");
}

std::string difference(const Object& before, const Object& after) {
  return kubeio::to_text(changes(before.json(), after.json()));
}

}  // namespace simulation
