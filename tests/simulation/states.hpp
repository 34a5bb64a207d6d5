#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "tests/simulation/objects.hpp"

// Reads bindings, Works, Clusters and copies for the simulation's checks. Nothing here uses the
// core's own readers, so that a mistake in those readers cannot also mislead the checks.
namespace simulation {

/// Whether the binding has the unsupported field that `unsupported_field_patch` adds.
[[nodiscard]] bool has_unsupported_field(const std::optional<Object>& binding);
/// Whether a copy on a member is healthy. A Job counts as healthy as soon as it exists.
[[nodiscard]] bool is_healthy(const Object& copy);
[[nodiscard]] bool is_managed(const Object& copy);
[[nodiscard]] bool is_ready(const Object& cluster);

/// The fields that distinguish the versions of a template, a manifest or a copy.
struct Version {
  std::int64_t replicas = 0;
  std::string revision;

  auto operator<=>(const Version&) const = default;
};

[[nodiscard]] Version version_of(const Json& object);

/// What a Work asks for, and what it reports.
struct WorkState {
  bool exists = false;  ///< The Work exists, and is not terminating.
  bool is_terminating = false;
  Version version;
  bool is_applied = false;  ///< `Applied` is true for the Work's current generation.
  bool is_healthy = false;
  bool has_finished = false;  ///< The Work reports a Job that is complete.

  bool operator==(const WorkState&) const = default;
};

[[nodiscard]] WorkState read_work_state(const std::optional<Object>& work);

/// Replicas by cluster.
using ReplicasByCluster = std::map<std::string, std::int64_t>;

/// An entry of a binding's `spec.gracefulEvictionTasks`.
struct Task {
  std::string reason;
  std::string purge_mode;
  bool suppressed = false;
  bool is_by_guard = false;

  bool operator==(const Task&) const = default;
};

/// The fields of a binding that say where its object is placed.
struct BindingSpec {
  ReplicasByCluster targets;
  std::map<std::string, Task> tasks;
  Names required_on;      ///< The clusters in `spec.requiredBy`, where the object's parents are.
  Names held_in_advance;  ///< The clusters in the entry that `guard` adds to `spec.requiredBy`.
  Names allowed;          ///< The clusters that the binding's placement names.
  std::int64_t replicas = 0;
  bool has_unsupported_field = false;

  [[nodiscard]] bool names(const std::string& cluster) const {
    return targets.contains(cluster) || tasks.contains(cluster);
  }
  /// Whether the binding keeps a Work for the cluster, as a target or through an eviction task.
  [[nodiscard]] bool wants_own_work_in(const std::string& cluster) const;
  [[nodiscard]] bool is_required_on(const std::string& cluster) const;
  /// Whether the cluster's Work must stay, for the binding itself or for a parent.
  [[nodiscard]] bool wants_work_in(const std::string& cluster) const {
    return wants_own_work_in(cluster) || is_required_on(cluster);
  }
  bool operator==(const BindingSpec&) const = default;
};

/// Empty for a binding that is absent or being deleted.
[[nodiscard]] BindingSpec read_binding_spec(const std::optional<Object>& binding);
[[nodiscard]] std::int64_t total(const ReplicasByCluster& targets);
/// The targets in `after` that are new, or that get more of a divided workload's replicas.
[[nodiscard]] ReplicasByCluster gained_targets(const App& app, const ReplicasByCluster& before,
                                               ReplicasByCluster after);

[[nodiscard]] std::string cluster_of(const Object& work);
/// The name of the object in a Work.
[[nodiscard]] std::string manifest_name_of(const Object& work);

/// The merge patch from `before` to `after`, without the resourceVersion.
[[nodiscard]] std::string difference(const Object& before, const Object& after);

}  // namespace simulation
