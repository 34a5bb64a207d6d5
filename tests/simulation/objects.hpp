#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/engine/memory/memory_server.hpp"
#include "tests/simulation/script.hpp"

// Builds the API objects for the members and the applications of a script.
namespace simulation {

using core::Json;
using core::Object;
using core::ObjectRef;
using core::ResourceType;
using core::Time;

inline constexpr const char* k_namespace = "default";
inline const ResourceType k_claim{"v1", "PersistentVolumeClaim", "persistentvolumeclaims", true};
inline const ResourceType k_stateful_set{"apps/v1", "StatefulSet", "statefulsets", true};

/// One of an application's templates. No two parts in a script have the same name.
struct Part {
  enum class Role { workload, secret, volume, config, service, ingress, budget, definition };

  Role role = Role::workload;
  ObjectRef ref;

  /// Whether the part has no placement of its own, and is propagated only by `propagateDeps`.
  [[nodiscard]] bool is_dependency() const { return role == Role::secret || role == Role::volume; }
  /// Whether the part selects the workload, or routes traffic to it.
  [[nodiscard]] bool is_frontend() const {
    return role == Role::service || role == Role::ingress || role == Role::budget;
  }
};

[[nodiscard]] ObjectRef workload_ref(const App& app);
[[nodiscard]] ObjectRef binding_of(const ObjectRef& resource);
/// The application's parts, of which the workload is the last.
[[nodiscard]] std::vector<Part> parts_of(const App& app);
/// The PVC that a StatefulSet's controller, or a database's operator, creates on a member.
[[nodiscard]] ObjectRef own_claim_ref(const App& app);
/// A custom resource of the database's kind that is created on a member, and not propagated.
[[nodiscard]] ObjectRef local_object_ref(const App& app);

/// Gives a server its namespaces, a node, and the APIs that these applications need.
void populate_server(core::MemoryServer& server, const std::string& name,
                     const std::vector<App>& apps = {});
/// Creates the member's Cluster, and a push member's Secret, as `join` or an agent would.
void attach(core::MemoryServer& control_plane, const Member& member);

/// An object with only its name, and its owner if it has one.
[[nodiscard]] Object bare_object(const ObjectRef& ref, const std::optional<Object>& owner = {});
[[nodiscard]] Object template_of(const App& app, const Part& part);
[[nodiscard]] Object policy_of(const App& app);
[[nodiscard]] Part definition_of(const App& app);
[[nodiscard]] Object definition_policy_of(const App& app);
/// The ResourceInterpreterCustomization that interprets a database's health and dependencies.
[[nodiscard]] Object customization_of(const App& app);
[[nodiscard]] Object override_policy_of(const App& app);

/// A merge patch that changes a workload's content, but not its replicas.
[[nodiscard]] Object revision_patch(const App& app, const std::string& revision);
/// A merge patch with the status that a member's controllers would give the copy. For a Job,
/// `healthy` means finished. Returns nothing for a kind that has no status, or an unfinished Job.
[[nodiscard]] std::optional<Object> status_patch(const Object& copy, bool healthy);
/// A merge patch that adds or removes `spec.novelty` on a binding. That field represents one from a
/// future Karmada release, which the core does not support.
[[nodiscard]] Object unsupported_field_patch(bool on);
/// A merge patch that adds or removes a user's NoExecute taint on a Cluster.
[[nodiscard]] Object taint_patch(const Object& cluster, bool on);

}  // namespace simulation
