#include "core/helper/rbac.hpp"

#include "core/api/names.hpp"

namespace core {
namespace {

constexpr const char* k_rbac_group = "rbac.authorization.k8s.io";

Json named(const std::string& ns, const std::string& name) {
  Json body;
  body["metadata"]["name"] = name;
  if (!ns.empty()) {
    body["metadata"]["namespace"] = ns;
  }
  return body;
}

Object binding(Json body, const Json& subject) {
  body["roleRef"] = {{"apiGroup", k_rbac_group},
                     {"kind", kubeio::has(body, "metadata.namespace") ? "Role" : "ClusterRole"},
                     {"name", text_at(body, "metadata.name")}};
  body["subjects"] = Json::array({subject});
  return Object(std::move(body));
}

}  // namespace

Object system_object(const std::string& ns, const std::string& name) {
  Json body = named(ns, name);
  body["metadata"]["labels"][k_system_label] = "true";
  return Object(std::move(body));
}

Object role(const std::string& ns, const std::string& name, const std::vector<PolicyRule>& rules) {
  Json body = named(ns, name);
  for (const PolicyRule& rule : rules) {
    Json entry = {{"apiGroups", Json::array({rule.group})},
                  {"resources", rule.resources},
                  {"verbs", rule.verbs}};
    if (!rule.names.empty()) {
      entry["resourceNames"] = rule.names;
    }
    body["rules"].push_back(std::move(entry));
  }
  return Object(std::move(body));
}

Object admin_role(const std::string& name) {
  Json body = role("", name, {{"*", {"*"}, {"*"}}}).json();
  body.merge_patch(system_object("", name).json());
  body["rules"].push_back(
      {{"nonResourceURLs", Json::array({"*"})}, {"verbs", Json::array({"get"})}});
  return Object(std::move(body));
}

Object account_binding(const std::string& name, const std::string& account_ns,
                       const std::string& account) {
  return binding(system_object("", name).json(),
                 {{"kind", "ServiceAccount"}, {"namespace", account_ns}, {"name", account}});
}

Object user_binding(const std::string& ns, const std::string& name, const std::string& user) {
  return binding(named(ns, name), {{"apiGroup", k_rbac_group}, {"kind", "User"}, {"name", user}});
}

Json owned_by(const ResourceType& type, const Object& owner) {
  return Json::array({{{"apiVersion", type.api_version},
                       {"kind", type.kind},
                       {"name", owner.name()},
                       {"uid", owner.uid()}}});
}

Json controlled_by(const Object& owner) {
  Json references = owned_by({owner.text("apiVersion"), owner.text("kind")}, owner);
  references[0]["controller"] = true;
  references[0]["blockOwnerDeletion"] = true;
  return references;
}

}  // namespace core
