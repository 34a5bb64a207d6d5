#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/api/aliases.hpp"
#include "core/api/kinds.hpp"
#include "core/api/settings.hpp"

// ResourceBinding and ClusterResourceBinding as a typed struct, with their labels and annotations.
// Karmada's counterpart is pkg/apis/work/v1alpha2.
namespace core {

inline constexpr const char* k_binding_id_label = "resourcebinding.karmada.io/permanent-id";
inline constexpr const char* k_binding_namespace_annotation =
    "resourcebinding.karmada.io/namespace";
inline constexpr const char* k_binding_name_annotation = "resourcebinding.karmada.io/name";
inline constexpr const char* k_binding_finalizer = "karmada.io/binding-controller";

inline constexpr const char* k_cluster_binding_id_label =
    "clusterresourcebinding.karmada.io/permanent-id";
inline constexpr const char* k_cluster_binding_name_annotation =
    "clusterresourcebinding.karmada.io/name";
inline constexpr const char* k_cluster_binding_finalizer =
    "karmada.io/cluster-resource-binding-controller";

/// These labels and annotations name the policy that has claimed a resource template. They are set
/// on the template and on its binding.
inline constexpr const char* k_policy_id_label = "propagationpolicy.karmada.io/permanent-id";
inline constexpr const char* k_policy_namespace_annotation =
    "propagationpolicy.karmada.io/namespace";
inline constexpr const char* k_policy_name_annotation = "propagationpolicy.karmada.io/name";
inline constexpr const char* k_cluster_policy_id_label =
    "clusterpropagationpolicy.karmada.io/permanent-id";
inline constexpr const char* k_cluster_policy_name_annotation =
    "clusterpropagationpolicy.karmada.io/name";

inline constexpr const char* k_applied_placement_annotation = "policy.karmada.io/applied-placement";
inline constexpr const char* k_dependencies_annotation = "resourcebinding.karmada.io/dependencies";
inline constexpr const char* k_dependencies_finalizer =
    "karmada.io/binding-dependencies-distributor";
inline constexpr const char* k_depended_by_prefix = "resourcebinding.karmada.io/depended-by-";

inline constexpr const char* k_default_scheduler = "default-scheduler";

/// A binding's `spec.resource`: the resource template that the binding propagates.
struct TemplateRef {
  std::string api_version;
  std::string kind;
  std::string ns;
  std::string name;
  std::string uid;
  std::string resource_version;

  [[nodiscard]] bool is(const ResourceType& type) const {
    return kind == type.kind && api_version == type.api_version;
  }
};

/// Builds the reference to a resource template. A Work's manifest is accepted too, but has no UID.
[[nodiscard]] TemplateRef template_ref(const Object& resource);
/// Whether the references have the same UID, or the same API group, kind, namespace and name. So
/// the API version does not matter, and a template that was recreated matches its predecessor.
[[nodiscard]] bool is_same_template(const TemplateRef& a, const TemplateRef& b);
/// Formats the reference for a message, such as "Deployment shop/web".
[[nodiscard]] std::string describe_template(const TemplateRef& resource);

/// An entry of a binding's `spec.clusters`.
struct TargetCluster {
  std::string name;
  std::int64_t replicas = 0;

  auto operator<=>(const TargetCluster&) const = default;
};

/// An entry of `spec.requiredBy`: another binding that depends on this binding's template, and the
/// clusters to which that other binding is scheduled.
struct BindingSnapshot {
  std::string ns;
  std::string name;
  std::vector<TargetCluster> clusters;

  [[nodiscard]] ObjectRef ref() const { return {kinds::k_binding, ns, name}; }
};

/// The reason of a `Directly` eviction task whose cluster an operator has declared to be shut down.
inline constexpr const char* k_out_of_service_reason = "OutOfService";

/// The `producer` of the eviction tasks that `guard` has written or taken over.
inline constexpr const char* k_guard_producer = "musterctl guard";
/// The name of the entry of `spec.requiredBy` that has `Binding::advance_holds`. The entry has no
/// namespace, so no parent's entry can be mistaken for it.
inline constexpr const char* k_advance_holds_entry = "musterctl-guard";

/// An entry of `spec.gracefulEvictionTasks`.
struct EvictionTask {
  std::string cluster;
  std::int64_t replicas = 0;
  PurgeMode purge_mode = PurgeMode::gracefully;
  std::string reason;
  std::string message;
  std::string producer;
  std::optional<Duration> grace_period;
  std::optional<bool> suppress_deletion;
  std::optional<Time> created;

  /// Whether the Work in the evicted cluster is kept, without updates, until the task is removed.
  [[nodiscard]] bool keeps_work() const {
    return purge_mode != PurgeMode::directly || suppress_deletion.value_or(false);
  }
  /// Whether the workload must not start in another cluster while the old Work exists.
  [[nodiscard]] bool blocks_replacement() const {
    return purge_mode == PurgeMode::directly && reason != k_out_of_service_reason;
  }
  /// Whether `guard` keeps the copy with this task, and so is the one to end the task.
  [[nodiscard]] bool is_guard_hold() const {
    return producer == k_guard_producer && suppress_deletion.value_or(false);
  }
  /// When the task times out. `timeout` applies if the task has no grace period of its own.
  [[nodiscard]] Time deadline(Time now, Duration timeout) const {
    return created.value_or(now) + grace_period.value_or(timeout);
  }
};

enum class Health { unknown, healthy, unhealthy };

/// An entry of `status.aggregatedStatus`.
struct AggregatedStatusItem {
  std::string cluster;
  bool applied = false;
  Health health = Health::unknown;
};

/// A ResourceBinding, or a ClusterResourceBinding if it has no namespace.
struct Binding {
  Object object;
  std::string id;  ///< The permanent ID. Its label is the only link from a binding to its Works.
  TemplateRef resource;
  std::int64_t replicas = 0;
  std::vector<TargetCluster> clusters;
  std::vector<BindingSnapshot> required_by;
  /// The clusters on which `guard` keeps the Work, whatever becomes of `clusters` and `evictions`.
  /// Karmada deletes no Work on a cluster that `spec.requiredBy` names, so they are stored there.
  std::vector<TargetCluster> advance_holds;
  std::vector<EvictionTask> evictions;
  std::vector<AggregatedStatusItem> aggregated_status;
  bool propagate_deps = false;
  bool overwrite = false;  ///< `conflictResolution: Overwrite`.
  bool preserve = false;   ///< `preserveResourcesOnDeletion`.

  [[nodiscard]] const ResourceType& type() const;
  [[nodiscard]] ObjectRef ref() const { return object.ref(type()); }
  [[nodiscard]] const char* id_label() const;
  [[nodiscard]] const char* finalizer() const;

  /// A binding without a placement exists only because other bindings depend on its template.
  [[nodiscard]] bool has_placement() const { return kubeio::has(object.json(), "spec.placement"); }
  /// Whether the placement's `replicaSchedulingType` is Divided.
  [[nodiscard]] bool divides_replicas() const;
  [[nodiscard]] bool is_scheduling_suspended() const;
  /// Whether a policy has claimed the binding, and its scheduling is not suspended.
  [[nodiscard]] bool is_schedulable() const;
  /// Whether `spec.failover.cluster.purgeMode` is Directly.
  [[nodiscard]] bool purges_directly() const;

  /// Whether `clusters` has the cluster.
  [[nodiscard]] bool is_target(const std::string& cluster) const;

  /// The clusters whose Works are kept up to date: those of `clusters`, followed by those that only
  /// `required_by` names.
  [[nodiscard]] std::vector<TargetCluster> destinations() const;
  /// The cluster's entry in `destinations()`, or null.
  [[nodiscard]] const TargetCluster* destination(const std::string& cluster) const;
  /// Whether the cluster should have a Work: it is a destination, or an eviction task or an
  /// advance hold keeps the Work.
  [[nodiscard]] bool wants_work_in(const std::string& cluster) const;
  /// The task that evicts this binding from the cluster, or null.
  [[nodiscard]] const EvictionTask* eviction_from(const std::string& cluster) const;
  [[nodiscard]] bool is_dispatch_suspended(const std::string& cluster) const;
  /// The binding's `spec.schedulerName`, or an empty string for Karmada's default scheduler.
  [[nodiscard]] std::string other_scheduler() const;
  [[nodiscard]] Health health_in(const std::string& cluster) const;
};

[[nodiscard]] Binding read_binding(const Object& object);
/// Whether an entry of `spec.requiredBy` is the one that has `Binding::advance_holds`.
[[nodiscard]] bool is_advance_holds_entry(const Json& entry);

/// The name that Karmada gives to a template's binding. A namespaced template gets a
/// ResourceBinding, and a cluster-scoped template a ClusterResourceBinding.
[[nodiscard]] ObjectRef binding_ref(const std::string& kind, const std::string& ns,
                                    const std::string& name);

/// The PropagationPolicy or ClusterPropagationPolicy that has claimed a template or a binding.
[[nodiscard]] std::optional<ObjectRef> claiming_policy(const Object& object);
/// Whether a template, a binding or a manifest has the permanent ID of a policy.
[[nodiscard]] bool has_claim(const Object& object);
/// The binding that created the Work, according to the Work's annotations.
[[nodiscard]] std::optional<ObjectRef> binding_named_by(const Object& work);
/// The permanent ID of a binding, or of a Work's binding. It is empty if there is none.
[[nodiscard]] const std::string& binding_id_of(const Object& object);

[[nodiscard]] const TargetCluster* find_target(const std::vector<TargetCluster>& targets,
                                               const std::string& cluster);
/// The names of the targets, without those that `except` has too.
[[nodiscard]] std::vector<std::string> target_names(const std::vector<TargetCluster>& targets,
                                                    const std::vector<TargetCluster>& except = {});

[[nodiscard]] const char* purge_mode_name(PurgeMode mode);
[[nodiscard]] PurgeMode read_purge_mode(const std::string& name);
/// Reads a number of seconds. The result is clamped to between zero and a century, so that adding
/// it to a time cannot overflow.
[[nodiscard]] Duration seconds_at(const Json& json, std::string_view path);

}  // namespace core
