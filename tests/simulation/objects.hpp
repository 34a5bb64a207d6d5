#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/engine/memory/memory_server.hpp"
#include "tests/simulation/script.hpp"

// The objects that a script stands for.
namespace simulation {

using core::Json;
using core::Object;
using core::ObjectRef;
using core::ResourceType;
using core::Time;

inline constexpr const char* k_namespace = "default";
inline const ResourceType k_claim{"v1", "PersistentVolumeClaim", "persistentvolumeclaims", true};
inline const ResourceType k_stateful_set{"apps/v1", "StatefulSet", "statefulsets", true};

/// One of an application's templates. No two in a script have the same name.
struct Part {
  enum class Role { workload, secret, volume, config, service, ingress, budget, definition };

  Role role = Role::workload;
  ObjectRef ref;

  /// Whether it only follows the workload, and has no placement of its own.
  [[nodiscard]] bool is_dependency() const { return role == Role::secret || role == Role::volume; }
  /// Whether it selects the workload, or routes to it.
  [[nodiscard]] bool is_front() const {
    return role == Role::service || role == Role::ingress || role == Role::budget;
  }
};

[[nodiscard]] ObjectRef workload_ref(const App& app);
[[nodiscard]] ObjectRef binding_of(const ObjectRef& resource);
/// The workload comes last.
[[nodiscard]] std::vector<Part> parts_of(const App& app);
/// The claim that a StatefulSet's controller, or a database's operator, makes on a member.
[[nodiscard]] ObjectRef own_claim_ref(const App& app);
/// An object of a database's kind that is a member's own.
[[nodiscard]] ObjectRef local_object_ref(const App& app);

/// Gives a server its namespaces, a node, and the APIs that these applications need.
void furnish(core::MemoryServer& server, const std::string& name,
             const std::vector<App>& apps = {});
/// Records the member on the control plane, as `join` or an agent would.
void attach(core::MemoryServer& control_plane, const Member& member);

/// An object with only its name, and its owner if it has one.
[[nodiscard]] Object bare_object(const ObjectRef& ref, const std::optional<Object>& owner = {});
[[nodiscard]] Object template_of(const App& app, const Part& part);
[[nodiscard]] Object policy_of(const App& app);
[[nodiscard]] Part definition_of(const App& app);
[[nodiscard]] Object definition_policy_of(const App& app);
/// It tells a database's health and dependencies.
[[nodiscard]] Object customization_of(const App& app);
[[nodiscard]] Object override_policy_of(const App& app);

/// A merge patch that changes what a workload is, and not its size.
[[nodiscard]] Object revision_patch(const App& app, const std::string& revision);
/// A merge patch with the status that a member's controllers would give the copy. A Job that is
/// `healthy` has finished. Nothing for a kind that has no status.
[[nodiscard]] std::optional<Object> status_patch(const Object& copy, bool healthy);
/// A merge patch that gives a binding a field of some later Karmada, or takes it off.
[[nodiscard]] Object novelty_patch(bool on);
/// A merge patch that gives a Cluster a user's NoExecute taint, or takes it off.
[[nodiscard]] Object taint_patch(const Object& cluster, bool on);

}  // namespace simulation
