#include "core/membership/agent_settings.hpp"

#include <algorithm>

#include "core/api/hash.hpp"
#include "core/helper/json_edit.hpp"
#include "core/helper/object_edit.hpp"
#include "core/membership/agent_flags.hpp"
#include "kubeio/base/text.hpp"
#include "kubeio/json/json_patch.hpp"
#include "kubeio/meta/strategic_merge.hpp"

namespace core {
namespace {

/// On the agent's Deployment: the hash of the last patch that was applied to it.
constexpr const char* k_patch_annotation = "musterctl.karmada.io/patch";
/// The kubelet replaces this with the address at which the agent reaches its own member.
constexpr const char* k_member_address = "$(KUBERNETES_SERVICE_HOST)";

bool has_item(const Json& list, const Json& item) {
  return std::find(list.begin(), list.end(), item) != list.end();
}

void add_items(Json& parent, const char* key, const Json& items) {
  for (const Json& item : items) {
    if (!has_item(at(parent, key), item)) {
      parent[key].push_back(item);
    }
  }
}

/// Merges the patch into the field, and leaves no empty mapping that the API server would drop.
void merge_field(Json& parent, const char* key, const Json& patch) {
  if (patch.empty()) {
    return;
  }
  parent[key].merge_patch(patch);
  parent[key].erase_if([](const Json& value) { return value.is_object() && value.empty(); });
  if (parent[key].empty() && std::string_view(key) != "resources") {
    parent.erase(key);
  }
}

const Json* find_variable(const Json& container, const std::string& name) {
  for (const Json* variable : items_at(container, "env")) {
    if (text_at(*variable, "name") == name) {
      return variable;
    }
  }
  return nullptr;
}

/// An empty value removes the variable.
void set_variable(Json& container, const std::string& name, const std::string& value) {
  Json variables = at(container, "env");
  const Json wanted = {{"name", name}, {"value", value}};
  if (!has_item(variables, wanted)) {
    variables.erase_if([&](const Json& other) { return text_at(other, "name") == name; });
    if (!value.empty()) {
      variables.push_back(wanted);
    }
    set_field(container, "env", variables);
  }
}

void set_proxy(Json& container, StringMap proxy) {
  const auto is_set = [&](const char* name) {
    return proxy.contains(name) ? !proxy[name].empty() : find_variable(container, name) != nullptr;
  };
  const Json* old = find_variable(container, "NO_PROXY");
  const bool is_from_elsewhere = old != nullptr && old->contains("valueFrom");
  if (!proxy.empty() && (proxy.contains("NO_PROXY") || !is_from_elsewhere)) {
    proxy.try_emplace("NO_PROXY", old != nullptr ? text_at(*old, "value") : "");
    auto hosts = kubeio::split(proxy["NO_PROXY"], ',');
    std::erase(hosts, k_member_address);
    if (is_set("HTTPS_PROXY") || is_set("HTTP_PROXY")) {
      hosts.emplace_back(k_member_address);
    }
    proxy["NO_PROXY"] = kubeio::join(hosts, ",");
  }
  for (const auto& [name, value] : proxy) {
    set_variable(container, name, value);
  }
}

/// The settings as the annotation `declared` records them.
Json declared_settings(const AgentSettings& settings) {
  Json declared = Json::object();
  for (const std::string& name : settings.pull_secrets) {
    declared["imagePullSecrets"].push_back({{"name", name}});
  }
  for (const std::string& arg : settings.args) {
    declared["args"].push_back(arg.substr(0, arg.find('=')));
  }
  for (const auto& [name, value] : settings.proxy) {
    declared["env"].push_back(name);
  }
  set_field(declared, "tolerations", settings.tolerations);
  set_field(declared, "resources", settings.resources);
  set_field(declared, "nodeSelector", settings.node_selector);
  return declared;
}

/// The merge patch that removes every value that `before` has and `now` lacks.
Json removal_patch(const Json& before, const Json& now) {
  Json patch = Json::object();
  for (const auto& [key, value] : before.items()) {
    if (value.is_object()) {
      patch[key] = removal_patch(value, now[key]);
    } else if (!now.contains(key)) {
      patch[key] = nullptr;
    }
  }
  return patch;
}

void remove_undeclared(Json& pod, Json& container, const Json& before, const Json& now) {
  const auto is_dropped = [&](const char* key, const Json& item) {
    return has_item(before[key], item) && !has_item(now[key], item);
  };
  for (const char* key : {"imagePullSecrets", "tolerations"}) {
    Json items = at(pod, key);
    items.erase_if([&](const Json& item) { return is_dropped(key, item); });
    set_field(pod, key, items);
  }
  for (const std::string& flag : kubeio::texts_at(before, "args")) {
    if (is_dropped("args", flag)) {
      remove_agent_flag(container, flag);
    }
  }
  StringMap proxy;
  for (const std::string& name : kubeio::texts_at(before, "env")) {
    if (is_dropped("env", name)) {
      proxy[name] = "";
    }
  }
  set_proxy(container, proxy);
  merge_field(container, "resources", removal_patch(before["resources"], now["resources"]));
  merge_field(pod, "nodeSelector", removal_patch(before["nodeSelector"], now["nodeSelector"]));
}

/// Why the patched Deployment cannot be used, or empty. The API server would silently drop a field
/// that a patch has put at the wrong level.
std::string fault_of_patched(const Agent& before, const Object& after) {
  const std::vector<std::pair<std::string, std::vector<std::string>>> levels = {
      {"", {"apiVersion", "kind", "metadata", "spec", "status"}},
      {"spec",
       {"replicas", "selector", "template", "strategy", "minReadySeconds", "revisionHistoryLimit",
        "paused", "progressDeadlineSeconds"}},
      {"spec.template", {"metadata", "spec"}}};
  for (const auto& [path, keys] : levels) {
    for (const auto& [key, value] : at(after.json(), path).items()) {
      if (!kubeio::contains(keys, key) && !at(before.deployment.json(), path).contains(key)) {
        return "a Deployment has no field " + path + (path.empty() ? "" : ".") + key +
               "; the Pod's fields belong under spec.template.spec";
      }
    }
  }
  for (const Json* container : items_at(after.json(), "spec.template.spec.containers")) {
    if (text_at(*container, "image").empty()) {
      const Json& own = at(before.deployment.json(), "spec.template.spec.containers");
      return "the container " + text_at(*container, "name") +
             " has no image; the agent's container is named " +
             text_at(own[before.container], "name");
    }
  }
  const auto agent = read_agent(after);
  if (!agent || agent->cluster != before.cluster || agent->secret_ref() != before.secret_ref() ||
      after.name() != before.deployment.name() ||
      !kubeio::contains({"", kinds::k_deployment.kind}, after.text("kind"))) {
    return "it must keep the Deployment's kind, name and namespace, and the agent's "
           "--cluster-name, --karmada-kubeconfig and kubeconfig Secret";
  }
  return "";
}

}  // namespace

Result<Agent> patched_agent(const Agent& agent, const AgentSettings& settings) {
  const std::string hash = name_hash(kubeio::to_text(settings.patch));
  if (settings.patch.is_null() || agent.deployment.annotation(k_patch_annotation) == hash) {
    return agent;
  }
  auto body = settings.patch.is_array()
                  ? kubeio::apply_json_patch(agent.deployment.json(), settings.patch)
                  : kubeio::apply_strategic_merge(agent.deployment.json(), settings.patch);
  Error error = body ? kubeio::usage_error(fault_of_patched(agent, Object(*body))) : body.error();
  if (!error.cause.empty()) {
    error.object = settings.patch_file;
    error.cause = "the patch does not fit the agent's Deployment: " + error.cause;
    return fail(error);
  }
  object_at(*body, "metadata.annotations")[k_patch_annotation] = hash;
  return read_agent(Object(std::move(*body))).value();
}

void apply_agent_settings(Json& deployment, std::size_t container, const AgentSettings& settings,
                          bool is_declared) {
  Json pod = at(deployment, "spec.template.spec");
  Json own = at(pod, "containers")[container];
  const Json declared = declared_settings(settings);
  if (is_declared) {
    remove_undeclared(pod, own, annotation_json(Object(deployment), k_declared_annotation),
                      declared);
    set_annotation_json(deployment, k_declared_annotation, declared);
  }
  add_items(pod, "imagePullSecrets", declared["imagePullSecrets"]);
  add_items(pod, "tolerations", declared["tolerations"]);
  merge_field(pod, "nodeSelector", settings.node_selector);
  merge_field(own, "resources", settings.resources);
  for (const std::string& arg : settings.args) {
    set_agent_flag(own, arg.substr(0, arg.find('=')), arg.substr(arg.find('=') + 1));
  }
  set_proxy(own, settings.proxy);
  pod["containers"][container] = std::move(own);
  deployment["spec"]["template"]["spec"] = std::move(pod);
}

}  // namespace core
