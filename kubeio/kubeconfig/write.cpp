#include "kubeio/base/text.hpp"
#include "kubeio/kubeconfig/kubeconfig.hpp"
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
  const Connection& connection = context.connection;
  Json config =
      fields({{"apiVersion", "v1"}, {"kind", "Config"}, {"current-context", context.name}});
  add_entry(config, "cluster", context.cluster_name, cluster_entry(connection));
  add_entry(config, "user", user_name,
            fields({{"client-certificate-data", encode_base64(connection.client_certificate)},
                    {"client-key-data", encode_base64(connection.client_key.reveal())},
                    {"token", connection.token.reveal()}}));
  add_entry(
      config, "context", context.name,
      fields({{"cluster", context.cluster_name}, {"user", user_name}, {"namespace", context.ns}}));
  return Sensitive(to_yaml(config));
}

}  // namespace kubeio
