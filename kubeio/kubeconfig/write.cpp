#include "kubeio/base/text.hpp"
#include "kubeio/kubeconfig/kubeconfig.hpp"
#include "kubeio/os/files.hpp"
#include "kubeio/yaml/yaml.hpp"

namespace kubeio {
namespace {

/// Returns a JSON object of the values that are not empty.
Json fields(const StringMap& values) {
  Json map = Json::object();
  for (const auto& [key, value] : values) {
    if (!value.empty()) {
      map[key] = value;
    }
  }
  return map;
}

void add_entry(Json& config, const std::string& noun, const std::string& name, Json entry) {
  Json& item = config[noun + "s"][0];
  item["name"] = name;
  item[noun] = std::move(entry);
}

Sensitive with_one_context(const KubeContext& context, const std::string& user_name, Json cluster,
                           Json user) {
  Json config =
      fields({{"apiVersion", "v1"}, {"kind", "Config"}, {"current-context", context.name}});
  add_entry(config, "cluster", context.cluster_name, std::move(cluster));
  add_entry(config, "user", user_name, std::move(user));
  add_entry(
      config, "context", context.name,
      fields({{"cluster", context.cluster_name}, {"user", user_name}, {"namespace", context.ns}}));
  return Sensitive(to_yaml(config));
}

Json inline_credentials(const Connection& connection) {
  return fields({{"client-certificate-data", encode_base64(connection.client_certificate)},
                 {"client-key-data", encode_base64(connection.client_key.reveal())},
                 {"token", connection.token.reveal()}});
}

Json exec_entry(const ExecPlugin& plugin) {
  using Interactive = ExecPlugin::Interactive;
  const char* asks = plugin.interactive == Interactive::always ? "Always" : "IfAvailable";
  Json exec =
      fields({{"apiVersion", plugin.api_version},
              {"command", plugin.command},
              {"installHint", plugin.install_hint},
              {"interactiveMode", plugin.interactive == Interactive::never ? "Never" : asks}});
  exec["provideClusterInfo"] = plugin.provide_cluster_info;
  for (const std::string& argument : plugin.args) {
    exec["args"].push_back(argument);
  }
  for (const auto& [name, value] : plugin.env) {
    exec["env"].push_back(StringMap{{"name", name}, {"value", value}});
  }
  return exec;
}

Json provider_entry(const OidcProvider& oidc) {
  Json provider;
  provider["name"] = "oidc";
  provider["config"] = fields({{"idp-issuer-url", oidc.issuer},
                               {"idp-certificate-authority-data", encode_base64(oidc.ca)},
                               {"client-id", oidc.client_id},
                               {"client-secret", oidc.client_secret.reveal()},
                               {"id-token", oidc.tokens.id.reveal()},
                               {"refresh-token", oidc.tokens.refresh.reveal()}});
  return provider;
}

Json exported_user(const KubeContext& context) {
  const Connection& connection = context.connection;
  const Impersonation& as = connection.impersonate;
  Json user = inline_credentials(connection);
  const auto refer_to = [&](const std::string& file, const char* field, const char* inline_field) {
    if (!file.empty()) {
      user.erase(inline_field);
      user[field] = file;
    }
  };
  refer_to(context.certificate_file, "client-certificate", "client-certificate-data");
  refer_to(context.key_file, "client-key", "client-key-data");
  // If the file cannot be read, the token is the kubeconfig's own `token`, and is still needed.
  const bool is_from_file = !connection.token_file.empty() &&
                            !trim(read_file(connection.token_file).value_or("")).empty();
  refer_to(connection.token_file, "tokenFile", is_from_file ? "token" : "");
  user.update(fields({{"username", connection.username},
                      {"password", connection.password.reveal()},
                      {"as", as.user},
                      {"as-uid", as.uid}}));
  if (!as.groups.empty()) {
    user["as-groups"] = as.groups;
  }
  if (!as.extra.empty()) {
    user["as-user-extra"] = as.extra;
  }
  if (connection.exec) {
    user["exec"] = exec_entry(*connection.exec);
  }
  if (connection.oidc) {
    user["auth-provider"] = provider_entry(*connection.oidc);
  }
  return user;
}

}  // namespace

Json cluster_entry(const Connection& connection) {
  Json cluster = fields({{"server", connection.server},
                         {"certificate-authority-data", encode_base64(connection.ca)},
                         {"tls-server-name", connection.tls_server_name},
                         {"proxy-url", connection.proxy_url}});
  if (connection.insecure) {
    cluster["insecure-skip-tls-verify"] = true;
  }
  return cluster;
}

Sensitive write_kubeconfig(const KubeContext& context, const std::string& user_name) {
  return with_one_context(context, user_name, cluster_entry(context.connection),
                          inline_credentials(context.connection));
}

Sensitive export_kubeconfig(const KubeContext& context, const std::string& user_name) {
  const Connection& connection = context.connection;
  Json cluster = cluster_entry(connection);
  if (connection.disable_compression) {
    cluster["disable-compression"] = true;
  }
  if (connection.exec && !connection.exec->cluster_config.empty()) {
    Json& extension = cluster["extensions"][0];
    extension["name"] = "client.authentication.k8s.io/exec";
    extension["extension"] = parse_json(connection.exec->cluster_config).value_or(Json());
  }
  return with_one_context(context, user_name, std::move(cluster), exported_user(context));
}

}  // namespace kubeio
