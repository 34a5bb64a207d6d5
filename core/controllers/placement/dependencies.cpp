#include "core/controllers/placement/dependencies.hpp"

#include <algorithm>
#include <iterator>
#include <map>
#include <set>

#include <fmt/core.h>

#include "core/api/hash.hpp"
#include "core/api/kinds.hpp"
#include "core/api/work_name.hpp"
#include "core/controllers/detector/binding_collector.hpp"
#include "core/controllers/detector/template_controller.hpp"
#include "core/controllers/detector/wrongly_deleted_binding.hpp"
#include "core/controllers/placement/eviction_intent.hpp"
#include "core/controllers/placement/failover.hpp"
#include "core/engine/plan/events.hpp"
#include "core/engine/plan/steps.hpp"
#include "core/helper/find_binding.hpp"
#include "core/helper/find_template.hpp"
#include "core/helper/object_edit.hpp"
#include "core/interpreter/interpreter.hpp"
#include "core/interpreter/kind_interpreter.hpp"
#include "core/interpreter/removed_scripts.hpp"
#include "core/removal/data.hpp"
#include "core/removal/requested.hpp"
#include "kubeio/base/text.hpp"
#include "kubeio/meta/selector.hpp"

namespace core {
namespace {

/// On a parent: for each ResourceInterpreterCustomization, the dependencies that its script named.
constexpr const char* k_dependency_sources_annotation = "musterctl.karmada.io/dependency-sources";

const Query k_bindings{.type = kinds::k_binding};

Json listed_dependencies(const Object& parent) {
  const auto json = kubeio::parse_json(parent.annotation(k_dependencies_annotation));
  return json && json->is_array() ? *json : Json::array();
}

/// The index key for a dependency, which ignores the API version. An empty `name` is the key for
/// every label selector over the kind.
std::string dependency_key(const Object& binding, const Json& resource, const std::string& name) {
  return fmt::format("{} {} {} {} {}", binding.ns(),
                     ResourceType{text_at(resource, "apiVersion")}.group(),
                     text_at(resource, "kind"), text_at(resource, "namespace"), name);
}

std::vector<std::string> dependency_keys(const Object& parent) {
  std::set<std::string> keys;
  if (!parent.is_terminating() && kubeio::flag_at(parent.json(), "spec.propagateDeps")) {
    for (const Json& entry : listed_dependencies(parent)) {
      keys.insert(dependency_key(parent, entry, text_at(entry, "name")));
    }
  }
  return {keys.begin(), keys.end()};
}

std::vector<std::string> requirer_keys(const Object& binding) {
  std::vector<std::string> keys;
  for (const Json* requirer : items_at(binding.json(), "spec.requiredBy")) {
    keys.push_back(text_at(*requirer, "namespace") + "/" + text_at(*requirer, "name"));
  }
  return keys;
}

const Index k_by_dependency{"bindings by dependency", dependency_keys};
const Index k_by_requirer{"bindings by requirer", requirer_keys};

/// Whether an entry of a parent's dependency list selects the object by its labels.
bool selects(const Json& entry, const Object& object) {
  const auto selector = kubeio::read_selector(at(entry, "labelSelector"));
  return text_at(entry, "name").empty() && kubeio::has(entry, "labelSelector") &&
         text_at(entry, "kind") == object.text("kind") && selector &&
         selector->matches(object.meta().labels);
}

/// The parents that list the binding as a dependency. The parents that are already in
/// `spec.requiredBy` come first and keep their order, so that the field is not rewritten
/// needlessly.
Required<std::vector<Binding>> parents_of(View& view, const Binding& binding) {
  const auto listing = [&](const std::string& name) {
    const Json& resource = at(binding.object.json(), "spec.resource");
    return view.lookup(k_control_plane, k_bindings, k_by_dependency,
                       dependency_key(binding.object, resource, name));
  };
  const auto by_name = listing(binding.resource.name);
  const auto by_labels = listing("");
  if (const Unknown* unknown = first_unknown(by_name, by_labels)) {
    return *unknown;
  }
  std::map<std::string, Object> found;
  for (const Object& parent : *by_name) {
    found[parent.name()] = parent;
  }
  for (const Object& parent : *by_labels) {
    const auto resource = template_of(view, binding);
    if (resource.is_unknown()) {
      return resource.unknown();
    }
    for (const Json& entry : listed_dependencies(parent)) {
      if (resource.is_present() && selects(entry, *resource)) {
        found[parent.name()] = parent;
      }
    }
  }
  std::vector<Binding> parents;
  for (const BindingSnapshot& requirer : binding.required_by) {
    if (const auto known = found.extract(requirer.name)) {
      parents.push_back(read_binding(known.mapped()));
      continue;
    }
    const auto wrongly_deleted = wrongly_deleted_binding(view, requirer.ref());
    if (wrongly_deleted.is_unknown()) {
      return wrongly_deleted.unknown();
    }
    if (wrongly_deleted.is_present()) {
      parents.push_back(read_binding(*wrongly_deleted));
    }
  }
  for (const auto& [name, parent] : found) {
    parents.push_back(read_binding(parent));
  }
  return parents;
}

/// Whether the binding has a Work for the cluster that is not terminating.
Required<bool> has_work_in(View& view, const Binding& binding, const std::string& cluster) {
  const auto work = view.get(k_control_plane, work_ref(cluster, binding), ReadMode::watch_all);
  if (work.is_unknown()) {
    return work.unknown();
  }
  return work.is_present() && !work->is_terminating();
}

/// The clusters that the parent no longer names but where its Work stays, because dispatching is
/// suspended or a part of a Job has yet to finish.
Required<std::vector<TargetCluster>> clusters_with_remaining_work(View& view,
                                                                  const Binding& binding,
                                                                  const Binding& parent) {
  std::vector<TargetCluster> stays;
  for (const BindingSnapshot& requirer : binding.required_by) {
    if (requirer.name != parent.object.name()) {
      continue;
    }
    for (const TargetCluster& target : requirer.clusters) {
      const bool is_named =
          parent.wants_work_in(target.name) || parent.eviction_from(target.name) != nullptr;
      const bool may_remain =
          parent.is_dispatch_suspended(target.name) || parent.resource.kind == "Job";
      if (is_named || !may_remain) {
        continue;
      }
      const auto is_kept = has_work_in(view, parent, target.name);
      if (is_kept.is_unknown()) {
        return is_kept.unknown();
      }
      if (*is_kept) {
        stays.push_back(target);
      }
    }
  }
  return stays;
}

/// Writes the parents into a dependency's `spec.requiredBy` and labels. A dependency that has no
/// placement of its own also takes its conflict resolution and preservation from the parents.
void write_requirers(Json& json, const Binding& binding, const std::vector<Binding>& parents) {
  for (const auto& [key, value] : kubeio::map_at(binding.object.json(), "metadata.labels")) {
    if (key.starts_with(k_depended_by_prefix)) {
      set_label(json, key, "");
    }
  }
  Json requirers = Json::array();
  bool overwrite = false;
  bool preserve = false;
  for (const Binding& parent : parents) {
    const Object& object = parent.object;
    set_label(json, k_depended_by_prefix + name_hash(object.ns() + "/" + object.name()), parent.id);
    std::vector<TargetCluster> clusters = parent.clusters;
    for (const EvictionTask& task : parent.evictions) {
      clusters.push_back({task.cluster, task.replicas});
    }
    requirers.push_back({{"namespace", object.ns()}, {"name", object.name()}});
    set_field(requirers.back(), "clusters", targets_json(clusters));
    overwrite |= parent.overwrite;
    preserve |= parent.preserve;
  }
  Json& spec = json["spec"];
  set_field(spec, "requiredBy", requirers);
  if (kubeio::has(spec, "placement")) {
    return;
  }
  spec["conflictResolution"] = overwrite ? "Overwrite" : "Abort";
  spec["preserveResourcesOnDeletion"] = preserve;
  if (parents.empty()) {
    spec.erase("preserveResourcesOnDeletion");
  }
}

/// Decides whether the dependency's copy may be deleted from the cluster along with its evicted
/// parent. Absent if the Cluster is terminating or gone. Unknown only while a read is pending.
Observed<removal::Verdict> judge_dependency(View& view, const Binding& binding,
                                            const std::string& name) {
  const auto cluster = view.get(k_control_plane, {kinds::k_cluster, "", name}, ReadMode::watch_all);
  if (cluster.is_unknown()) {
    return removal::unchecked(cluster.unknown());
  }
  if (cluster.is_absent() || cluster->is_terminating()) {
    return Absent();
  }
  return stored_assessor(view, read_cluster(*cluster), {})
      .judge({removal::Intent::Kind::moves, binding, {.waives_replacement = true}});
}

bool must_stay(const Observed<removal::Verdict>& verdict) {
  return verdict.is_unknown() || (verdict.is_present() && !verdict->allows());
}

/// Whether a drain or a cancelled eviction has left the task on the dependency, for this controller
/// to remove. `drain` itself removes its tasks until the cluster is uncordoned or deleted.
bool is_left_over(View& view, const Binding& binding, const EvictionTask& task) {
  if (task.reason != k_drain_dependency_reason) {
    return task.reason == k_cancelled_reason && !binding.has_placement();
  }
  const auto cluster =
      view.get(k_control_plane, {kinds::k_cluster, "", task.cluster}, ReadMode::watch_all);
  if (!cluster.is_present()) {
    return cluster.is_absent();
  }
  const auto taints = read_cluster(*cluster).taints;
  return std::none_of(taints.begin(), taints.end(),
                      [](const Taint& taint) { return taint.key == k_cordon_taint; });
}

/// Sets the annotations that the template controller would set. That controller does not write a
/// binding that no policy has claimed.
void annotate_dependency(View& view, const Binding& binding, Json& json) {
  const TemplateRef& resource = binding.resource;
  if (const auto interpreter = interpreter_for(view, resource.api_version, resource.kind);
      interpreter.is_present()) {
    set_annotation(json, k_scripts_annotation, scripts_for_binding(*interpreter, binding.object));
  }
  mark_aggregated_api(view, {resource.api_version, resource.kind}, json);
}

/// Creates the binding for a dependency's template, with `spec.requiredBy` already filled in,
/// unless the template has a binding.
Plan ensure_dependency_binding(View& view, const Object& resource) {
  const auto existing = find_binding(view, template_ref(resource), ReadMode::watch_all);
  if (existing.is_unknown() || existing->object || resource.is_terminating()) {
    return existing.is_unknown() ? Plan::awaiting(existing.unknown()) : Plan();
  }
  const auto start = new_binding(view, resource, existing->ref);
  if (start.is_unknown()) {
    return Plan::awaiting(start.unknown());
  }
  Json json = start->json();
  const Binding binding = read_binding(*start);
  const auto parents = parents_of(view, binding);
  if (parents.is_unknown()) {
    return Plan::awaiting(parents.unknown());
  }
  annotate_dependency(view, binding, json);
  write_requirers(json, binding, *parents);
  return Plan::of(steps::create(k_control_plane, existing->ref.type, json,
                                "a workload depends on its template"));
}

/// The existing templates that match an entry of a parent's dependency list. A missing template is
/// no error, since it may be created later.
Required<Objects> resolve(View& view, const Json& entry) {
  const auto type =
      view.type_of(k_control_plane, text_at(entry, "apiVersion"), text_at(entry, "kind"));
  if (!type.is_present()) {
    return type.is_unknown() ? Required<Objects>(type.unknown()) : Objects();
  }
  const std::string ns = text_at(entry, "namespace");
  if (const std::string name = text_at(entry, "name"); !name.empty()) {
    const auto object = view.get(k_control_plane, {*type, ns, name}, ReadMode::watch_all);
    if (object.is_unknown()) {
      return object.unknown();
    }
    return object.is_present() ? Objects{*object} : Objects();
  }
  const auto all = view.list(k_control_plane, {.type = *type, .ns = ns}, ReadMode::watch_all);
  if (all.is_unknown()) {
    return all.unknown();
  }
  Objects objects = *all;
  std::erase_if(objects, [&](const Object& object) { return !selects(entry, object); });
  return objects;
}

bool propagates_dependencies(const Binding& parent) {
  return parent.propagate_deps && !parent.object.is_terminating() && !parent.object.ns().empty();
}

bool is_in_namespace_of(const Json& entry, const Binding& parent) {
  return text_at(entry, "namespace") == parent.object.ns();
}

Plan ensure_dependency_bindings(View& view, const Binding& parent) {
  Plan plan;
  std::set<std::string> seen;
  for (const Json& entry : listed_dependencies(parent.object)) {
    if (!is_in_namespace_of(entry, parent)) {
      const std::string message = fmt::format(
          "the dependency {} {} is outside the workload's namespace, and is not propagated",
          text_at(entry, "kind"), text_at(entry, "name"));
      plan.events.push_back(binding_event(view, parent, {k_unsupported, message, true}));
      continue;
    }
    const auto objects = resolve(view, entry);
    if (objects.is_unknown()) {
      plan.await(objects.unknown());
      continue;
    }
    for (const Object& object : *objects) {
      if (seen.insert(object.uid()).second) {
        plan.merge(ensure_dependency_binding(view, object));
      }
    }
  }
  return plan;
}

/// Whether some copy no longer follows the template, because the copy is being evicted, the policy
/// has been deleted, or dispatching is suspended. The dependencies of such a copy must stay listed.
bool has_frozen_copy(View& view, const Binding& parent) {
  const bool is_policy_deleted = parent.required_by.empty() && !has_claim(parent.object);
  const Json& suspension = at(parent.object.json(), "spec.suspension");
  const auto suspended = kubeio::texts_at(suspension, "dispatchingOnClusters.clusterNames");
  const auto may_have_copy = [&](const std::string& cluster) {
    const auto has_work = has_work_in(view, parent, cluster);
    return parent.is_target(cluster) || has_work.is_unknown() || *has_work;
  };
  return !parent.evictions.empty() || is_policy_deleted ||
         kubeio::flag_at(suspension, "dispatching") ||
         std::any_of(suspended.begin(), suspended.end(), may_have_copy);
}

bool has_entry(const Json& list, const Json& entry) {
  return list.is_array() && std::find(list.begin(), list.end(), entry) != list.end();
}

void add_entry(Json& list, const Json& entry) {
  if (!has_entry(list, entry)) {
    list.push_back(entry);
  }
}

/// A parent's dependencies, and which ResourceInterpreterCustomization named each of them.
struct DependencyList {
  Json entries = Json::array();
  Json sources = Json::object();
  bool has_removed_source = false;
};

Result<DependencyList> interpret_dependencies(const Interpreter& interpreter,
                                              const Object& resource) {
  auto found =
      interpreter.dependencies ? interpreter.dependencies(resource) : std::vector<Dependency>();
  if (!found) {
    return fail(found.error());
  }
  std::stable_sort(found->begin(), found->end(), comes_before);
  DependencyList list;
  for (const Dependency& dependency : *found) {
    Json entry = {{"apiVersion", dependency.api_version}, {"kind", dependency.kind}};
    set_field(entry, "namespace", dependency.ns);
    set_field(entry, "name", dependency.name);
    set_field(entry, "labelSelector", dependency.selector ? dependency.selector->json() : Json());
    add_entry(list.entries, entry);
    if (!dependency.source.empty()) {
      add_entry(list.sources[dependency.source], entry);
    }
  }
  return list;
}

/// Keeps the dependencies that a removed script named in the list, until that script is restored or
/// another script names them.
void keep_entries_of_removed_scripts(DependencyList& list, const Interpreter& interpreter,
                                     const Binding& parent) {
  const Json named = list.entries;
  const Json recorded = annotation_json(parent.object, k_dependency_sources_annotation);
  for (const auto& [source, entries] : recorded.items()) {
    for (const Json* entry : items_at(entries, "")) {
      if (!kubeio::contains(interpreter.dependency_sources, source) && !has_entry(named, *entry)) {
        add_entry(list.entries, *entry);
        add_entry(list.sources[source], *entry);
        list.has_removed_source = true;
      }
    }
  }
  if (!interpreter.dependencies) {  // Karmada's controllers record no sources.
    for (const Json& entry : listed_dependencies(parent.object)) {
      add_entry(list.entries, entry);
    }
  }
}

/// The entries that the parent lists, or else those that it will list once it is scheduled.
Required<Json> expected_dependencies(View& view, const Binding& parent) {
  if (has_dependency_list(parent)) {
    return listed_dependencies(parent.object);
  }
  const auto resource = template_of(view, parent);
  const auto interpreter = interpreter_for(view, parent.resource.api_version, parent.resource.kind);
  if (const Unknown* unknown = first_unknown(resource, interpreter)) {
    return *unknown;
  }
  if (resource.is_absent()) {
    return Json::array();
  }
  // If the script fails, no dependency is propagated.
  return interpret_dependencies(*interpreter, *resource).value_or(DependencyList()).entries;
}

/// Removes the parent's dependencies finalizer once no live binding names the parent in
/// `spec.requiredBy`.
Plan release_dependencies(View& view, const Binding& parent) {
  if (!parent.object.has_finalizer(k_dependencies_finalizer)) {
    return {};
  }
  const auto dependencies = dependency_bindings_of(view, parent.object);
  if (dependencies.is_unknown()) {
    return Plan::awaiting(dependencies.unknown());
  }
  if (!std::all_of(dependencies->begin(), dependencies->end(),
                   [](const Object& dependency) { return dependency.is_terminating(); })) {
    return {};
  }
  return Plan::of(steps::remove_finalizers(
      k_control_plane, parent.type(), parent.object, {k_dependencies_finalizer},
      "no dependency's binding names it in requiredBy any more"));
}

}  // namespace

Observed<Objects> dependency_bindings_of(View& view, const Object& parent) {
  return view.lookup(k_control_plane, k_bindings, k_by_requirer, parent.ns() + "/" + parent.name());
}

Required<Objects> dependency_templates_of(View& view, const Binding& parent) {
  if (!propagates_dependencies(parent)) {
    return Objects();
  }
  const auto entries = expected_dependencies(view, parent);
  if (entries.is_unknown()) {
    return entries.unknown();
  }
  Objects templates;
  for (const Json& entry : *entries) {
    const auto objects = is_in_namespace_of(entry, parent) ? resolve(view, entry) : Objects();
    if (objects.is_unknown()) {
      return objects.unknown();
    }
    std::copy_if(objects->begin(), objects->end(), std::back_inserter(templates),
                 [](const Object& object) { return !object.is_terminating(); });
  }
  return templates;
}

Plan reconcile_as_parent(View& view, const Binding& parent) {
  if (!propagates_dependencies(parent)) {
    return release_dependencies(view, parent);
  }
  // As in Karmada, dependencies are not propagated until the workload has been scheduled, or its
  // binding has been edited.
  const bool is_scheduled = !parent.clusters.empty() || !parent.evictions.empty();
  const bool is_edited = parent.object.meta().generation > 1;
  if (!is_scheduled && !is_edited && !has_dependency_list(parent)) {
    return {};
  }
  const auto resource = template_of(view, parent);
  if (!resource.is_present()) {
    return resource.is_unknown() ? Plan::awaiting(resource.unknown()) : Plan();
  }
  const auto interpreter = interpreter_for(view, parent.resource.api_version, parent.resource.kind);
  if (interpreter.is_unknown()) {
    return await_interpreter(view, parent.type(), parent.object, interpreter.unknown());
  }
  auto list = interpret_dependencies(*interpreter, *resource);
  if (!list) {
    return await_interpreter(view, parent.type(), parent.object, {list.error()});
  }
  if (!interpreter->forgets_removed_scripts) {
    keep_entries_of_removed_scripts(*list, *interpreter, parent);
  }
  const Json listed = listed_dependencies(parent.object);
  Json wanted = has_frozen_copy(view, parent) ? listed : Json::array();
  for (const Json& entry : list->entries) {
    add_entry(wanted, entry);
  }
  Json json = parent.object.json();
  if (!std::is_permutation(wanted.begin(), wanted.end(), listed.begin(), listed.end())) {
    set_annotation(json, k_dependencies_annotation, kubeio::to_text(wanted));
  }
  set_annotation_json(json, k_dependency_sources_annotation, list->sources);
  if (interpreter->dependencies) {
    set_finalizer(json, k_dependencies_finalizer, true);
  }
  Plan plan = patch_if_changed(parent, json, "its dependencies have changed");
  // If no `GetDependencies` script is left at all, the binding controller emits this Event instead.
  if (list->has_removed_source && !interpreter->dependency_sources.empty()) {
    const Event event{k_script_removed,
                      describe_removed_scripts({"one of its GetDependencies scripts"}), true};
    plan.events.push_back(binding_event(view, parent, event));
  }
  return plan.steps.empty() ? plan.merge(ensure_dependency_bindings(view, parent)) : plan;
}

void add_parent_evicted_task(BindingTargets& binding_targets, const std::string& cluster,
                             Time now) {
  if (!binding_targets.has_target_or_task(cluster)) {
    binding_targets.evictions.push_back({{.cluster = cluster,
                                          .reason = k_parent_evicted_reason,
                                          .producer = "DependenciesDistributor",
                                          .suppress_deletion = true,
                                          .created = now}});
  }
}

Plan mirror_evictions(View& view, const Binding& binding, const std::vector<Binding>& parents,
                      BindingTargets& binding_targets) {
  std::set<std::string> leaving;
  std::set<std::string> running;
  for (const Binding& parent : parents) {
    for (const EvictionTask& task : parent.evictions) {
      leaving.insert(task.cluster);
    }
    for (const TargetCluster& target : parent.clusters) {
      running.insert(target.name);
    }
  }
  Plan plan;
  for (const EvictionTask& task : binding.evictions) {
    const bool is_ours = task.reason == k_parent_evicted_reason ||
                         (!running.contains(task.cluster) && is_left_over(view, binding, task));
    const bool is_target = binding_targets.is_target(task.cluster);
    const bool is_parent_leaving = leaving.contains(task.cluster) && !is_target;
    if (!is_ours || is_parent_leaving) {
      continue;
    }
    if (parents.empty() || removal::judge_confirmed_eviction(task).allows() || is_target) {
      binding_targets.forget_eviction(task.cluster);
      continue;
    }
    if (running.contains(task.cluster)) {
      // The parent's eviction was cancelled. Its replacements may have written data in the
      // meantime, so the dependency stays on each of their clusters where it may not be deleted.
      binding_targets.forget_eviction(task.cluster);
      for (const TargetCluster& target : binding.destinations()) {
        if (!running.contains(target.name) &&
            must_stay(judge_dependency(view, binding, target.name))) {
          add_parent_evicted_task(binding_targets, target.name, view.now());
        }
      }
      continue;
    }
    const auto verdict = judge_dependency(view, binding, task.cluster);
    if (!must_stay(verdict)) {
      binding_targets.forget_eviction(task.cluster);
    } else if (verdict.is_present() && verdict->reason() != removal::Reason::member_unready &&
               !verdict->is_temporary()) {
      const bool is_needed = verdict->reason() == removal::Reason::needed;
      const Event event{is_needed ? hold_reasons::k_still_needed : k_volume_kept_reason,
                        fmt::format("the old copy stays on {}: {}", task.cluster, verdict->why()),
                        true};
      plan.events.push_back(binding_event(view, binding, event));
    }
  }
  for (const std::string& cluster : leaving) {
    add_parent_evicted_task(binding_targets, cluster, view.now());
  }
  return plan;
}

Plan reconcile_as_dependency(View& view, const Binding& binding, const Guards& guards) {
  if (binding.object.ns().empty()) {
    return {};
  }
  const auto parents = parents_of(view, binding);
  if (parents.is_unknown()) {
    return Plan::awaiting(parents.unknown());
  }
  if (parents->empty() && binding.required_by.empty() &&
      std::none_of(binding.evictions.begin(), binding.evictions.end(), is_dependency_task)) {
    return {};
  }
  std::vector<Binding> followed = *parents;
  if (follows_karmada(guards)) {
    for (Binding& parent : followed) {
      parent.evictions.clear();
    }
  }
  BindingTargets binding_targets = read_binding_targets(binding);
  Plan plan =
      follows_karmada(guards) ? Plan() : mirror_evictions(view, binding, followed, binding_targets);
  for (Binding& parent : followed) {
    const auto stays = clusters_with_remaining_work(view, binding, parent);
    if (stays.is_unknown()) {
      return Plan::awaiting(stays.unknown());
    }
    parent.clusters.insert(parent.clusters.end(), stays->begin(), stays->end());
  }
  Json json = binding.object.json();
  annotate_dependency(view, binding, json);
  write_requirers(json, binding, followed);
  write_binding_targets(json, binding_targets);
  return plan.merge(patch_if_changed(binding, json, "the bindings that depend on it have changed"));
}

Required<std::vector<std::string>> unprotected_dependency_clusters(View& view,
                                                                   const Binding& parent) {
  const auto dependencies = dependency_bindings_of(view, parent.object);
  if (dependencies.is_unknown()) {
    return dependencies.unknown();
  }
  std::vector<std::string> clusters;
  for (const Object& object : *dependencies) {
    const Binding dependency = read_binding(object);
    const BindingTargets binding_targets = read_binding_targets(dependency);
    for (const EvictionTask& task : parent.evictions) {
      if (!object.is_terminating() && !binding_targets.has_target_or_task(task.cluster) &&
          must_stay(judge_dependency(view, dependency, task.cluster))) {
        clusters.push_back(task.cluster);
      }
    }
  }
  return clusters;
}

}  // namespace core
