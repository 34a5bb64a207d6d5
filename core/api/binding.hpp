#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/api/aliases.hpp"
#include "core/api/settings.hpp"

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

/// A policy's claim, on a template and on its binding.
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

/// The template that a binding places.
struct TemplateRef {
  std::string api_version;
  std::string kind;
  std::string ns;
  std::string name;
  std::string uid;
  std::string resource_version;
};

/// For a template, or for the manifest that is made from one, which has no UID.
[[nodiscard]] TemplateRef template_ref(const Object& resource);
/// Whether both name one object, in any version, or an object and an earlier one of its name.
[[nodiscard]] bool is_same_template(const TemplateRef& a, const TemplateRef& b);
/// "Deployment shop/web".
[[nodiscard]] std::string describe_template(const TemplateRef& resource);

struct Target {
  std::string name;
  std::int64_t replicas = 0;

  auto operator<=>(const Target&) const = default;
};

/// A binding that needs this one's template beside its own, and where.
struct Requirer {
  std::string ns;
  std::string name;
  std::vector<Target> clusters;
};

/// Of a `Directly` task whose cluster an operator has declared to be switched off.
inline constexpr const char* k_out_of_service_reason = "OutOfService";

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

  /// Whether the old Work stays, frozen, for as long as the task does.
  [[nodiscard]] bool keeps_work() const {
    return purge_mode != PurgeMode::directly || suppress_deletion.value_or(false);
  }
  /// Whether no new copy may start for as long as the old Work exists.
  [[nodiscard]] bool blocks_replacement() const {
    return purge_mode == PurgeMode::directly && reason != k_out_of_service_reason;
  }
};

enum class Health { unknown, healthy, unhealthy };

/// An entry of `status.aggregatedStatus`.
struct ClusterReport {
  std::string cluster;
  bool applied = false;
  Health health = Health::unknown;
};

/// A ResourceBinding, or a ClusterResourceBinding if it has no namespace.
struct Binding {
  Object object;
  std::string id;  ///< The permanent ID, which is its only link to its Works.
  TemplateRef resource;
  std::int64_t replicas = 0;
  std::vector<Target> clusters;
  std::vector<Requirer> required_by;
  std::vector<EvictionTask> evictions;
  std::vector<ClusterReport> reports;
  bool propagate_deps = false;
  bool overwrite = false;  ///< `conflictResolution: Overwrite`.
  bool preserve = false;   ///< `preserveResourcesOnDeletion`.

  [[nodiscard]] const ResourceType& type() const;
  [[nodiscard]] const char* id_label() const;
  [[nodiscard]] const char* finalizer() const;

  /// Where its Works are kept up to date: `clusters`, then what only `required_by` adds.
  [[nodiscard]] std::vector<Target> destinations() const;
  /// Its entry among those, or null.
  [[nodiscard]] const Target* destination(const std::string& cluster) const;
  /// Whether a Work belongs in the cluster: a destination's, or one that an eviction keeps.
  [[nodiscard]] bool wants_work_in(const std::string& cluster) const;
  /// Its eviction task for the cluster, or null.
  [[nodiscard]] const EvictionTask* eviction_from(const std::string& cluster) const;
  [[nodiscard]] bool is_dispatch_suspended(const std::string& cluster) const;
  /// The scheduler that places it, or nothing for Karmada's default scheduler.
  [[nodiscard]] std::string other_scheduler() const;
  [[nodiscard]] Health health_in(const std::string& cluster) const;
};

[[nodiscard]] Binding read_binding(const Object& object);

/// Karmada's name for the binding of a template, which is namespaced if the template is.
[[nodiscard]] ObjectRef binding_ref(const std::string& kind, const std::string& ns,
                                    const std::string& name);

/// The policy whose claim is on a template or a binding.
[[nodiscard]] std::optional<ObjectRef> claimant(const Object& object);
/// The binding that made the Work, if one did.
[[nodiscard]] std::optional<ObjectRef> binding_named_by(const Object& work);

[[nodiscard]] const Target* find_target(const std::vector<Target>& targets,
                                        const std::string& cluster);

[[nodiscard]] PurgeMode read_purge_mode(const std::string& name);
/// A count of seconds, bounded so that adding it to a time cannot overflow.
[[nodiscard]] Duration seconds_at(const Json& json, std::string_view path);

}  // namespace core
