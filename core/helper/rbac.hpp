#pragma once

#include <string>
#include <vector>

#include "core/api/aliases.hpp"

// The bodies of the plain objects that an attachment is made of.
namespace core {

struct Grant {
  std::string group;
  std::vector<std::string> resources;
  std::vector<std::string> verbs;
  std::vector<std::string> names;  ///< Empty: all.
};

/// An object with only its name, and the label that Karmada gives its own.
[[nodiscard]] Object system_object(const std::string& ns, const std::string& name);
[[nodiscard]] Object role(const std::string& ns, const std::string& name,
                          const std::vector<Grant>& rules);
/// A ClusterRole that allows everything.
[[nodiscard]] Object admin_role(const std::string& name);
/// Binds the ClusterRole of the same name to a ServiceAccount.
[[nodiscard]] Object account_binding(const std::string& name, const std::string& account_ns,
                                     const std::string& account);
/// Binds the Role, or without a namespace the ClusterRole, of the same name to a user.
[[nodiscard]] Object user_binding(const std::string& ns, const std::string& name,
                                  const std::string& user);

/// The `ownerReferences` by which Kubernetes deletes an object after `owner`.
[[nodiscard]] Json owned_by(const ResourceType& type, const Object& owner);

}  // namespace core
