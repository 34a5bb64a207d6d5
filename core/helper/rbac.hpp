#pragma once

#include <string>
#include <vector>

#include "core/api/aliases.hpp"

// Builds the RBAC objects and other simple objects that attaching a member creates. Karmada's
// counterpart is pkg/util/rbac.go.
namespace core {

struct PolicyRule {
  std::string group;
  std::vector<std::string> resources;
  std::vector<std::string> verbs;
  std::vector<std::string> names;  ///< `resourceNames`. An empty list allows every name.
};

/// An object that has only a namespace, a name and the `karmada.io/system` label.
[[nodiscard]] Object system_object(const std::string& ns, const std::string& name);
[[nodiscard]] Object role(const std::string& ns, const std::string& name,
                          const std::vector<PolicyRule>& rules);
/// A ClusterRole that allows everything.
[[nodiscard]] Object admin_role(const std::string& name);
/// A ClusterRoleBinding that binds the ClusterRole of the same name to a ServiceAccount.
[[nodiscard]] Object account_binding(const std::string& name, const std::string& account_ns,
                                     const std::string& account);
/// A RoleBinding that binds the Role of the same name to a user. If `ns` is empty, the result is a
/// ClusterRoleBinding for the ClusterRole of the same name.
[[nodiscard]] Object user_binding(const std::string& ns, const std::string& name,
                                  const std::string& user);

/// The `ownerReferences` that make the garbage collector delete an object when `owner` is deleted.
[[nodiscard]] Json owned_by(const ResourceType& type, const Object& owner);
/// Like `owned_by`, with `owner` as the object's controller. Its type is read from `owner`.
[[nodiscard]] Json controlled_by(const Object& owner);

}  // namespace core
