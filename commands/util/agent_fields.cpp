#include "commands/util/agent_fields.hpp"

#include <cstdint>

#include <fmt/core.h>

#include "commands/util/options.hpp"
#include "kubeio/base/text.hpp"
#include "kubeio/meta/quantity.hpp"
#include "kubeio/meta/validation.hpp"
#include "kubeio/os/files.hpp"
#include "kubeio/yaml/yaml.hpp"

namespace commands {
namespace {

using kubeio::Json;

Result<Json> read_patch_file(const std::string& file) {
  auto documents =
      kubeio::read_file(file == "-" ? "/dev/stdin" : file).and_then([](const std::string& text) {
        return kubeio::parse_yaml_documents(text);
      });
  if (documents && (documents->size() != 1 || !documents->front().is_structured())) {
    documents = fail_usage("the file must hold one patch",
                           "write a strategic merge patch as a mapping, or a JSON patch as a list");
  }
  if (!documents) {
    documents.error().object = file;
    return fail(documents.error());
  }
  return documents->front();
}

Result<> check_agent_proxy(const std::string& variable, const std::string& url) {
  if (url.find('@') != std::string::npos) {
    return fail_usage("the agent's " + variable +
                          " has a password, which anyone who may read its Deployment would see",
                      "put the URL into a Secret on the member, and set the variable from that "
                      "Secret with a patch file");
  }
  // Go takes a proxy without a scheme for an http one.
  return url.empty() ? Result<>()
                     : kubeio::check_proxy_url(
                           "the agent's " + variable,
                           url.find("://") == std::string::npos ? "http://" + url : url);
}

Result<> check_agent_arg(const std::string& arg) {
  static const std::vector<std::string> k_reserved = {
      "--cluster-name",        "--cluster-namespace",  "--cluster-api-endpoint",
      "--cluster-provider",    "--cluster-region",     "--cluster-zones",
      "--karmada-context",     "--karmada-kubeconfig", "--karmada-kubeconfig-namespace",
      "--proxy-server-address"};
  const std::string flag = arg.substr(0, arg.find('='));
  if (flag.size() < 3 || !flag.starts_with("--") ||
      flag.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_") != std::string::npos) {
    return fail_usage(fmt::format(R"(the agent's argument "{}" is not --FLAG=VALUE)", arg));
  }
  if (kubeio::contains(k_reserved, flag)) {
    return fail_usage("the agent's " + flag +
                          " cannot be an extra argument, since its roles or its "
                          "Cluster have to match it",
                      "use this command's own flag, or the member's own key in a fleet file");
  }
  return {};
}

/// Each method takes the path of a value below `agent`. A null value counts as left out.
class AgentFieldReader {
 public:
  void read(const Json& fields, core::AgentRequest& request) {
    if (!is_mapping(
            fields, "",
            {"namespace", "image", "imagePullSecrets", "replicas", "resources", "nodeSelector",
             "tolerations", "args", "httpsProxy", "httpProxy", "noProxy", "patchFile",
             "certRotation", "certExpirationSeconds", "controlPlaneEndpoint", "kubectlImage"})) {
      return;
    }
    core::AgentSpec& agent = request.agent;
    core::AgentChanges& changes = request.changes;
    agent.ns = text(fields["namespace"], "namespace").value_or(agent.ns);
    check("namespace", kubeio::check_dns_label("the agent's namespace", agent.ns));
    changes.image = text(fields["image"], "image");
    agent.image = changes.image.value_or(agent.image);
    check("image", check_image("the agent's image", agent.image));
    if (const auto image = text(fields["kubectlImage"], "kubectlImage"); image && !image->empty()) {
      check("kubectlImage", check_image("kubectlImage", *image));
    }
    changes.replicas = count(fields["replicas"], "replicas", 0);
    agent.replicas = changes.replicas.value_or(agent.replicas);
    if (const auto seconds = count(fields["certExpirationSeconds"], "certExpirationSeconds",
                                   k_min_expiration_seconds)) {
      request.certificate_life = std::chrono::seconds(*seconds);
    }
    if (const Json& rotates = fields["certRotation"]; rotates.is_boolean()) {
      changes.rotates_certificate = agent.rotates_certificate = rotates.flag();
    } else if (!rotates.is_null()) {
      add("certRotation", "true or false is expected");
    }
    read_endpoint(fields["controlPlaneEndpoint"], request.control_plane_endpoint);
    read_pod(fields, changes.settings);
    read_process(fields, changes.settings);
    core::read_reported_secrets({{"args", changes.settings.args}}, request.cluster_options);
  }

  std::vector<core::FieldError> errors;

 private:
  void check(const std::string& path, const Result<>& result) {
    if (!result) {
      errors.push_back({path.empty() ? "agent" : "agent." + path, result.error()});
    }
  }

  void add(const std::string& path, std::string cause, std::string next = "") {
    check(path, fail_usage(std::move(cause), std::move(next)));
  }

  /// If there are no `keys`, any key is valid.
  bool is_mapping(const Json& value, const std::string& path,
                  const std::vector<std::string>& keys = {}) {
    const std::string known =
        keys.empty() ? "" : "the valid keys here are " + kubeio::join(keys, ", ");
    if (!value.is_object() && !value.is_null()) {
      add(path, "a mapping is expected", known);
    }
    for (const auto& [key, ignored] : value.items()) {
      if (!keys.empty() && !kubeio::contains(keys, key)) {
        add(path.empty() ? key : fmt::format("{}.{}", path, key),
            fmt::format(R"(unknown key "{}")", key), known);
      }
    }
    return value.is_object();
  }

  /// The items of a list, each with its path.
  std::vector<std::pair<std::string, Json>> items(const Json& fields, const std::string& key) {
    std::vector<std::pair<std::string, Json>> found;
    if (!fields[key].is_array() && !fields[key].is_null()) {
      add(key, "a list is expected");
    }
    for (const Json* item : kubeio::items_at(fields, key)) {
      found.emplace_back(fmt::format("{}.{}", key, found.size()), *item);
    }
    return found;
  }

  std::optional<std::string> text(const Json& value, const std::string& path) {
    if (!value.is_string() && !value.is_null()) {
      add(path, "text is expected", value.is_structured() ? "" : "put it in quotes");
    }
    return value.is_string() ? std::optional(value.text()) : std::nullopt;
  }

  std::optional<std::int64_t> count(const Json& value, const std::string& path,
                                    std::int64_t least) {
    if (value.is_number_integer() && value.integer() >= least && value.integer() <= INT32_MAX) {
      return value.integer();
    }
    if (!value.is_null()) {
      add(path, fmt::format("the agent's {} must be a whole number from {} to {}",
                            path.substr(path.rfind('.') + 1), least, INT32_MAX));
    }
    return std::nullopt;
  }

  void read_endpoint(const Json& value, std::string& endpoint) {
    const char* key = "controlPlaneEndpoint";
    endpoint = text(value, key).value_or("");
    if (!endpoint.empty() && endpoint.find("://") == std::string::npos) {
      endpoint = "https://" + endpoint;
    }
    if (!endpoint.empty()) {
      check(key,
            endpoint.starts_with("https://")
                ? kubeio::check_server_url("the control plane's endpoint", endpoint)
                : fail_usage("the control plane's endpoint must be HOST:PORT or an https URL"));
    }
  }

  /// Returns the quantities in the form that the API server stores, so that they compare equal.
  Json read_quantities(const Json& quantities, const std::string& path) {
    Json read;
    is_mapping(quantities, path);
    for (const auto& [name, value] : quantities.items()) {
      const std::string field = fmt::format("{}.{}", path, name);
      const std::string written = value.is_string() ? value.text() : kubeio::to_text(value);
      const auto quantity = kubeio::parse_quantity(written);
      if (name.find('/') == std::string::npos && !name.starts_with("hugepages-") &&
          !kubeio::contains({"cpu", "memory", "ephemeral-storage"}, name)) {
        add(field, fmt::format(R"(a container has no resource "{}")", name),
            "use cpu, memory or ephemeral-storage");
      } else if (value.is_null()) {
        read[name] = nullptr;
      } else if (quantity && quantity->milli >= 0) {
        read[name] = kubeio::format_quantity(*quantity);
      } else {
        add(field, fmt::format(R"(the agent's {} is "{}", which is not a quantity)", name, written),
            "write it as Kubernetes does, such as 100m or 256Mi");
      }
    }
    return read;
  }

  Json read_resources(const Json& resources) {
    Json read;
    is_mapping(resources, "resources", {"requests", "limits"});
    for (const std::string kind : {"requests", "limits"}) {
      if (Json quantities = read_quantities(kubeio::at(resources, kind), "resources." + kind);
          !quantities.empty()) {
        read[kind] = std::move(quantities);
      }
    }
    for (const auto& [name, wanted] : kubeio::map_at(read, "requests")) {
      const auto request = kubeio::parse_quantity(wanted);
      const auto limit = kubeio::parse_quantity(kubeio::at(read, "limits")[name].text());
      if (request && limit && *request > *limit) {
        add("resources.requests." + name,
            "the agent's request for " + name + " is above its limit");
      }
    }
    return read;
  }

  Json read_toleration(const Json& given, const std::string& path) {
    Json toleration = Json::object();
    if (!is_mapping(given.is_null() ? Json(0) : given, path,
                    {"key", "operator", "value", "effect", "tolerationSeconds"})) {
      return toleration;
    }
    for (const char* key : {"key", "operator", "value", "effect"}) {
      if (const auto value = text(given[key], path + "." + key); value && !value->empty()) {
        toleration[key] = *value;  // The API server drops an empty field.
      }
    }
    if (const auto seconds = count(given["tolerationSeconds"], path + ".tolerationSeconds", 0)) {
      toleration["tolerationSeconds"] = *seconds;
    }
    const auto field = [&](const char* key) { return kubeio::text_at(toleration, key); };
    const bool is_any_value = field("operator") == "Exists";
    if (!is_any_value || !field("key").empty()) {
      check(path + ".key", kubeio::check_label_key("the toleration's key", field("key")));
    }
    check(path + ".value", kubeio::check_label_value("the toleration's value", field("value")));
    if (is_any_value ? !field("value").empty()
                     : !kubeio::contains({"", "Equal"}, field("operator"))) {
      add(path + ".operator", "a toleration's operator is Equal, or Exists if it has no value");
    }
    if (!kubeio::contains({"", "NoSchedule", "PreferNoSchedule", "NoExecute"}, field("effect"))) {
      add(path + ".effect",
          fmt::format(R"(the toleration's effect "{}" is unknown)", field("effect")),
          "use NoSchedule, PreferNoSchedule or NoExecute");
    } else if (toleration.contains("tolerationSeconds") && field("effect") != "NoExecute") {
      add(path + ".tolerationSeconds", "tolerationSeconds needs the effect NoExecute");
    }
    return toleration;
  }

  void read_pod(const Json& fields, core::AgentSettings& settings) {
    for (const auto& [path, item] : items(fields, "imagePullSecrets")) {
      // A Pod's spec has `{name: NAME}`, which is accepted too.
      const Json& name = item.is_object() && is_mapping(item, path, {"name"}) ? item["name"] : item;
      if (!kubeio::is_subdomain(name.text())) {
        add(path, "the image pull secret " + kubeio::to_text(name) + " is not a Secret's name");
      }
      settings.pull_secrets.push_back(name.text());
    }
    settings.resources = read_resources(fields["resources"]);
    if (is_mapping(fields["nodeSelector"], "nodeSelector")) {
      settings.node_selector = fields["nodeSelector"];
    }
    for (const auto& [key, value] : fields["nodeSelector"].items()) {
      const std::string path = "nodeSelector." + key;
      check(path, kubeio::check_label_key("the node selector's key", key));
      check(path,
            kubeio::check_label_value("the node selector's value", text(value, path).value_or("")));
    }
    for (const auto& [path, item] : items(fields, "tolerations")) {
      settings.tolerations.push_back(read_toleration(item, path));
    }
    if (const auto file = text(fields["patchFile"], "patchFile"); file && !file->empty()) {
      settings.patch_file = *file;
      check("patchFile",
            read_patch_file(*file).map([&](const Json& patch) { settings.patch = patch; }));
    }
  }

  void read_process(const Json& fields, core::AgentSettings& settings) {
    for (const auto& [path, item] : items(fields, "args")) {
      if (const auto arg = text(item.is_null() ? Json("") : item, path)) {
        check(path, check_agent_arg(*arg));
        settings.args.push_back(arg->find('=') == std::string::npos ? *arg + "=true" : *arg);
      }
    }
    for (const auto& [key, variable] :
         {std::pair{"httpsProxy", "HTTPS_PROXY"}, {"httpProxy", "HTTP_PROXY"}}) {
      if (const auto url = text(fields[key], key)) {
        check(key, check_agent_proxy(variable, *url));
        settings.proxy[variable] = *url;
      }
    }
    if (const auto hosts = text(fields["noProxy"], "noProxy")) {
      settings.proxy["NO_PROXY"] = *hosts;
    }
  }
};

}  // namespace

Result<> check_image(const std::string& what, const std::string& image) {
  if (image.empty() || image.find_first_of(" \t\r\n") != std::string::npos) {
    return fail_usage(what + " must name an image");
  }
  return {};
}

std::vector<core::FieldError> read_agent_fields(const Json& fields, core::AgentRequest& request) {
  AgentFieldReader reader;
  reader.read(fields, request);
  return reader.errors;
}

}  // namespace commands
