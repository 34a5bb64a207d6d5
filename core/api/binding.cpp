#include "core/api/binding.hpp"

#include <algorithm>
#include <set>

#include "kubeio/base/text.hpp"

namespace core {
namespace {

using kubeio::flag_at;
using kubeio::has;

std::vector<TargetCluster> read_targets(const Json& holder) {
  std::vector<TargetCluster> targets;
  for (const Json* target : items_at(holder, "clusters")) {
    targets.push_back({text_at(*target, "name"), integer_at(*target, "replicas")});
  }
  return targets;
}

EvictionTask read_task(const Json& json) {
  EvictionTask task{.cluster = text_at(json, "fromCluster"),
                    .replicas = integer_at(json, "replicas"),
                    .purge_mode = read_purge_mode(text_at(json, "purgeMode")),
                    .reason = text_at(json, "reason"),
                    .message = text_at(json, "message"),
                    .producer = text_at(json, "producer"),
                    .created = kubeio::parse_time(text_at(json, "creationTimestamp"))};
  if (has(json, "gracePeriodSeconds")) {
    task.grace_period = seconds_at(json, "gracePeriodSeconds");
  }
  if (has(json, "suppressDeletion")) {
    task.suppress_deletion = flag_at(json, "suppressDeletion");
  }
  return task;
}

AggregatedStatusItem read_status_item(const Json& json) {
  AggregatedStatusItem item{.cluster = text_at(json, "clusterName"),
                            .applied = flag_at(json, "applied")};
  const std::string health = text_at(json, "health");
  if (health == "Healthy") {
    item.health = Health::healthy;
  } else if (health == "Unhealthy") {
    item.health = Health::unhealthy;
  }
  return item;
}

}  // namespace

const ResourceType& Binding::type() const {
  return object.ns().empty() ? kinds::k_cluster_binding : kinds::k_binding;
}

const char* Binding::id_label() const {
  return object.ns().empty() ? k_cluster_binding_id_label : k_binding_id_label;
}

const char* Binding::finalizer() const {
  return object.ns().empty() ? k_cluster_binding_finalizer : k_binding_finalizer;
}

bool Binding::divides_replicas() const {
  return object.text("spec.placement.replicaScheduling.replicaSchedulingType") == "Divided";
}

bool Binding::is_scheduling_suspended() const {
  return flag_at(object.json(), "spec.suspension.scheduling");
}

bool Binding::is_schedulable() const {
  return claiming_policy(object) && has_placement() && !is_scheduling_suspended();
}

bool Binding::purges_directly() const {
  return read_purge_mode(object.text("spec.failover.cluster.purgeMode")) == PurgeMode::directly;
}

bool Binding::is_target(const std::string& cluster) const {
  return find_target(clusters, cluster) != nullptr;
}

std::vector<TargetCluster> Binding::destinations() const {
  std::vector<TargetCluster> all = clusters;
  for (const BindingSnapshot& requirer : required_by) {
    for (const TargetCluster& target : requirer.clusters) {
      if (find_target(all, target.name) == nullptr) {
        all.push_back(target);
      }
    }
  }
  return all;
}

const TargetCluster* Binding::destination(const std::string& cluster) const {
  const TargetCluster* target = find_target(clusters, cluster);
  for (const BindingSnapshot& requirer : required_by) {
    target = target != nullptr ? target : find_target(requirer.clusters, cluster);
  }
  return target;
}

bool Binding::wants_work_in(const std::string& cluster) const {
  return destination(cluster) != nullptr || find_target(advance_holds, cluster) != nullptr ||
         std::any_of(evictions.begin(), evictions.end(), [&](const EvictionTask& task) {
           return task.cluster == cluster && task.keeps_work();
         });
}

const EvictionTask* Binding::eviction_from(const std::string& cluster) const {
  const auto found =
      std::find_if(evictions.begin(), evictions.end(),
                   [&](const EvictionTask& task) { return task.cluster == cluster; });
  return found == evictions.end() ? nullptr : &*found;
}

bool Binding::is_dispatch_suspended(const std::string& cluster) const {
  const Json& suspension = at(object.json(), "spec.suspension");
  return flag_at(suspension, "dispatching") ||
         kubeio::contains(kubeio::texts_at(suspension, "dispatchingOnClusters.clusterNames"),
                          cluster);
}

std::string Binding::other_scheduler() const {
  const std::string& name = object.text("spec.schedulerName");
  return name == k_default_scheduler ? "" : name;
}

Health Binding::health_in(const std::string& cluster) const {
  for (const AggregatedStatusItem& item : aggregated_status) {
    if (item.cluster == cluster) {
      return item.health;
    }
  }
  return Health::unknown;
}

Binding read_binding(const Object& object) {
  const Json& spec = at(object.json(), "spec");
  const Json& resource = at(spec, "resource");
  Binding binding{.object = object,
                  .resource = {.api_version = text_at(resource, "apiVersion"),
                               .kind = text_at(resource, "kind"),
                               .ns = text_at(resource, "namespace"),
                               .name = text_at(resource, "name"),
                               .uid = text_at(resource, "uid"),
                               .resource_version = text_at(resource, "resourceVersion")},
                  .replicas = integer_at(spec, "replicas"),
                  .clusters = read_targets(spec),
                  .propagate_deps = flag_at(spec, "propagateDeps"),
                  .overwrite = text_at(spec, "conflictResolution") == "Overwrite",
                  .preserve = flag_at(spec, "preserveResourcesOnDeletion")};
  binding.id = object.label(binding.id_label());
  for (const Json* requirer : items_at(spec, "requiredBy")) {
    if (is_advance_holds_entry(*requirer)) {
      binding.advance_holds = read_targets(*requirer);
      continue;
    }
    binding.required_by.push_back(
        {text_at(*requirer, "namespace"), text_at(*requirer, "name"), read_targets(*requirer)});
  }
  for (const Json* task : items_at(spec, "gracefulEvictionTasks")) {
    binding.evictions.push_back(read_task(*task));
  }
  for (const Json* item : items_at(object.json(), "status.aggregatedStatus")) {
    binding.aggregated_status.push_back(read_status_item(*item));
  }
  return binding;
}

bool is_advance_holds_entry(const Json& entry) {
  return text_at(entry, "name") == k_advance_holds_entry && text_at(entry, "namespace").empty();
}

TemplateRef template_ref(const Object& resource) {
  return {resource.text("apiVersion"), resource.text("kind"), resource.ns(), resource.name(),
          resource.uid()};
}

bool is_same_template(const TemplateRef& a, const TemplateRef& b) {
  return (!a.uid.empty() && a.uid == b.uid) ||
         (a.name == b.name && a.ns == b.ns && a.kind == b.kind &&
          ResourceType{a.api_version}.group() == ResourceType{b.api_version}.group());
}

std::string describe_template(const TemplateRef& resource) {
  return describe(ObjectRef{{.kind = resource.kind}, resource.ns, resource.name});
}

ObjectRef binding_ref(const std::string& kind, const std::string& ns, const std::string& name) {
  std::string joined = kubeio::lower_case(name + "-" + kind);
  std::replace(joined.begin(), joined.end(), ':', '.');
  return {ns.empty() ? kinds::k_cluster_binding : kinds::k_binding, ns, joined};
}

std::optional<ObjectRef> claiming_policy(const Object& object) {
  const std::string& ns = object.annotation(k_policy_namespace_annotation);
  std::string name = object.annotation(k_policy_name_annotation);
  if (!object.label(k_policy_id_label).empty() && !ns.empty() && !name.empty()) {
    return ObjectRef{kinds::k_policy, ns, name};
  }
  name = object.annotation(k_cluster_policy_name_annotation);
  if (!object.label(k_cluster_policy_id_label).empty() && !name.empty()) {
    return ObjectRef{kinds::k_cluster_policy, "", name};
  }
  return std::nullopt;
}

bool has_claim(const Object& object) {
  return !object.label(k_policy_id_label).empty() ||
         !object.label(k_cluster_policy_id_label).empty();
}

std::optional<ObjectRef> binding_named_by(const Object& work) {
  const std::string& ns = work.annotation(k_binding_namespace_annotation);
  const std::string& name =
      work.annotation(ns.empty() ? k_cluster_binding_name_annotation : k_binding_name_annotation);
  if (name.empty()) {
    return std::nullopt;
  }
  return ObjectRef{ns.empty() ? kinds::k_cluster_binding : kinds::k_binding, ns, name};
}

const std::string& binding_id_of(const Object& object) {
  const std::string& id = object.label(k_binding_id_label);
  return id.empty() ? object.label(k_cluster_binding_id_label) : id;
}

const TargetCluster* find_target(const std::vector<TargetCluster>& targets,
                                 const std::string& cluster) {
  const auto found = std::find_if(targets.begin(), targets.end(), [&](const TargetCluster& target) {
    return target.name == cluster;
  });
  return found == targets.end() ? nullptr : &*found;
}

std::vector<std::string> target_names(const std::vector<TargetCluster>& targets,
                                      const std::vector<TargetCluster>& except) {
  std::vector<std::string> names;
  for (const TargetCluster& target : targets) {
    if (find_target(except, target.name) == nullptr) {
      names.push_back(target.name);
    }
  }
  return names;
}

const char* purge_mode_name(PurgeMode mode) {
  if (mode == PurgeMode::gracefully) {
    return "Gracefully";
  }
  return mode == PurgeMode::directly ? "Directly" : "Never";
}

PurgeMode read_purge_mode(const std::string& name) {
  // Objects written before Karmada 1.15 may still say Immediately.
  if (name == "Directly" || name == "Immediately") {
    return PurgeMode::directly;
  }
  return name == "Never" ? PurgeMode::never : PurgeMode::gracefully;
}

Duration seconds_at(const Json& json, std::string_view path) {
  constexpr std::int64_t k_century = 100LL * 365 * 24 * 3600;
  return std::chrono::seconds(std::clamp<std::int64_t>(integer_at(json, path), 0, k_century));
}

}  // namespace core
