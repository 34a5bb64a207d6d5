#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/engine/plan/plan.hpp"

// What `promote` is asked to do, and what it has decided to write.
namespace core {

/// On the templates and policies that `promote` creates: the member that they were read from.
inline constexpr const char* k_promoted_from_annotation = "musterctl.karmada.io/promoted-from";

struct PromoteRequest {
  std::string cluster;
  Connection control_plane;
  std::optional<Connection> member;  ///< If unset, the member is reached through the control plane.
  std::string ns;
  std::vector<std::string> kinds;  ///< As the user typed them. Empty means every namespaced kind.
  std::vector<std::string> names;  ///< Empty means every object that `selector` matches.
  std::string selector;
  std::vector<std::string> excluded;  ///< Each is `KIND` or `KIND/NAME`.
  bool with_dependencies = false;
  bool creates_policy = true;
  std::string policy_name;
  bool only_prints = false;
  bool dry_run = false;
  Duration wait{};

  [[nodiscard]] bool is_by_name() const { return !names.empty(); }
};

/// An object on the member that is promoted, or that Karmada manages already.
struct PromotedObject {
  enum class Role {
    selected,
    dependency,
    enclosing_namespace,  ///< The Namespace of the other objects, which the control plane lacks.
  };

  ResourceType type;
  Object live;
  Role role = Role::selected;
  bool was_managed = false;
  Object resource_template;
  std::optional<Object> stored;  ///< The template that the control plane had beforehand.
  /// The policy that claims the template, as it is stored or as it will be created.
  std::optional<Object> policy;
  /// The object is propagated as a dependency, through the policy of a workload that needs it.
  bool follows_parent = false;
  /// Another policy would claim the template if the template were created before `policy`.
  bool is_contested = false;
  bool is_taken_over = false;

  [[nodiscard]] ObjectRef ref() const { return live.ref(type); }
  [[nodiscard]] bool is_propagated() const { return policy.has_value() || follows_parent; }
  [[nodiscard]] bool awaits_takeover() const { return !was_managed && is_propagated(); }
  /// A template that did not come from `member` has a source of its own, and is not printed.
  [[nodiscard]] bool is_printed(const std::string& member) const {
    return !was_managed || (stored && stored->annotation(k_promoted_from_annotation) == member);
  }
};

/// An object on the member that is not promoted.
struct SkippedObject {
  ObjectRef ref;
  std::string reason;
  bool is_routine = false;  ///< Nobody would expect it to be promoted, as for a Deployment's Pods.
};

struct Promotion {
  Endpoint member;
  std::vector<PromotedObject> objects;
  std::vector<SkippedObject> skipped;
  /// The policies to create or to extend, each with the selectors of this promotion only.
  std::vector<Object> policies;
  std::vector<Note> warnings;
};

}  // namespace core
