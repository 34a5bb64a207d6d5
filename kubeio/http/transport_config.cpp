#include "kubeio/http/transport_config.hpp"

#include <algorithm>

#include "kubeio/base/text.hpp"
#include "kubeio/http/proxy.hpp"
#include "kubeio/os/files.hpp"

namespace kubeio::remote {
namespace {

std::vector<std::string> impersonation_headers(const Impersonation& as) {
  std::vector<std::string> headers;
  if (!as.user.empty()) {
    headers.push_back("Impersonate-User: " + as.user);
  }
  if (!as.uid.empty()) {
    headers.push_back("Impersonate-Uid: " + as.uid);
  }
  for (const std::string& group : as.groups) {
    headers.push_back("Impersonate-Group: " + group);
  }
  for (const auto& [key, values] : as.extra) {
    for (const std::string& value : values) {
      headers.push_back("Impersonate-Extra-" + percent_encode(key) + ": " + value);
    }
  }
  return headers;
}

}  // namespace

std::string TransportConfig::describe() const {
  const auto through = parse_url(proxy);
  return server.text() + (through ? " through the proxy " + through->authority() : "");
}

bool fits_in_header(std::string_view text) {
  return std::none_of(text.begin(), text.end(),
                      [](unsigned char c) { return (c < ' ' && c != '\t') || c == 0x7f; });
}

Result<TransportConfig> make_transport_config(const Connection& connection,
                                              const RemoteOptions& options) {
  const auto server = parse_url(connection.server);
  if (!server || (server->scheme != "http" && server->scheme != "https")) {
    return fail_usage("the server's address is not an http or https URL",
                      "check `server` in the kubeconfig");
  }
  TransportConfig transport{
      .server = *server,
      .verified = *server,
      .ca = connection.ca,
      .system_ca_file = variable(options.environment, "SSL_CERT_FILE"),
      .system_ca_directory = variable(options.environment, "SSL_CERT_DIR"),
      .insecure = connection.insecure,
      .compress = !connection.disable_compression,
      .proxy = choose_proxy(*server, connection.proxy_url, options.environment),
      .headers = impersonation_headers(connection.impersonate)};
  // The proxy is checked here because libcurl's own error would quote the URL with its password.
  if (const auto proxy = parse_url(transport.proxy);
      !transport.proxy.empty() &&
      !(proxy && contains({"http", "https", "socks5h", "socks4", "socks4a"}, proxy->scheme))) {
    return fail_usage("the proxy's address is not an http, https or socks5 URL",
                      "check `proxy-url` in the kubeconfig, HTTPS_PROXY and HTTP_PROXY");
  }
  if (const std::string& name = connection.tls_server_name;
      !name.empty() && server->scheme == "https") {
    transport.verified.host = name.find(':') == std::string::npos ? name : "[" + name + "]";
    if (name.find_first_of("/?#@") != std::string::npos || !parse_url(transport.verified.text())) {
      return fail_usage("\"" + name + "\" is not a host name",
                        "check `tls-server-name` in the kubeconfig");
    }
    transport.headers.push_back("Host: " + server->authority());
  }
  transport.headers.push_back("User-Agent: " + options.user_agent);
  for (const auto& [name, value] : connection.proxy_headers) {
    transport.proxy_headers.push_back(name + ": " + value);
  }
  if (!std::all_of(transport.headers.begin(), transport.headers.end(), fits_in_header) ||
      !std::all_of(transport.proxy_headers.begin(), transport.proxy_headers.end(),
                   fits_in_header)) {
    return fail_usage("an impersonated name or a proxy header holds a control character",
                      "check `as`, `as-uid`, `as-groups` and `as-user-extra` in the kubeconfig");
  }
  return transport;
}

}  // namespace kubeio::remote
