#include "tests/faults/rbac.hpp"

#include <algorithm>

#include "kubeio/base/text.hpp"
#include "kubeio/yaml/yaml.hpp"

namespace faults {
namespace {

bool lists(const Json& values, const std::string& wanted) {
  return std::any_of(values.begin(), values.end(), [&](const Json& value) {
    return value.text() == wanted || value.text() == "*";
  });
}

bool binds(const Object& binding, const User& user) {
  const Json& subjects = binding.json()["subjects"];
  return std::any_of(subjects.begin(), subjects.end(), [&](const Json& subject) {
    const std::string& kind = subject["kind"].text();
    const std::string& name = subject["name"].text();
    if (kind == "ServiceAccount") {
      return user.name == "system:serviceaccount:" + subject["namespace"].text() + ":" + name;
    }
    return kind == "Group" ? kubeio::contains(user.groups, name) : user.name == name;
  });
}

bool grants(const Object& role, const kubeio::Access& access) {
  const ObjectRef& ref = access.ref;
  const std::string resource =
      ref.type.plural + (access.subresource.empty() ? "" : "/" + access.subresource);
  const Json& rules = role.json()["rules"];
  return std::any_of(rules.begin(), rules.end(), [&](const Json& rule) {
    return lists(rule["verbs"], access.verb) && lists(rule["resources"], resource) &&
           lists(rule["apiGroups"], ref.type.group()) &&
           (rule["resourceNames"].empty() || lists(rule["resourceNames"], ref.name));
  });
}

}  // namespace

bool is_allowed(const core::MemoryStore& store, const User& user, const kubeio::Access& access) {
  const auto is_granted_by = [&](const Query& query) {
    const auto bindings = store.list(query);
    return std::any_of(bindings.begin(), bindings.end(), [&](const Object& binding) {
      if (!binds(binding, user)) {
        return false;
      }
      const std::string& name = binding.text("roleRef.name");
      const auto role = binding.text("roleRef.kind") == "Role"
                            ? store.get({kinds::k_role, binding.ns(), name})
                            : store.get({kinds::k_cluster_role, "", name});
      return role && grants(*role, access);
    });
  };
  return kubeio::contains(user.groups, "system:masters") ||
         is_granted_by({kinds::k_cluster_role_binding}) ||
         (!access.ref.ns.empty() && is_granted_by({kinds::k_role_binding, access.ref.ns}));
}

Json node_bootstrapper_role() {
  return kubeio::parse_yaml(R"(
    metadata: {name: "system:node-bootstrapper"}
    rules:
    - apiGroups: [certificates.k8s.io]
      resources: [certificatesigningrequests]
      verbs: [create, get, list, watch])")
      .value();
}

}  // namespace faults
