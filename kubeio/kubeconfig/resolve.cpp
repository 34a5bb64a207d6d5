#include "kubeio/kubeconfig/resolve.hpp"

#include <algorithm>
#include <filesystem>
#include <memory>

#include <curl/curl.h>
#include <fmt/core.h>

#include "kubeio/base/text.hpp"
#include "kubeio/meta/validation.hpp"
#include "kubeio/os/files.hpp"
#include "kubeio/pki/jwt.hpp"
#include "kubeio/pki/pki.hpp"

namespace kubeio::kubeconfig {
namespace {

constexpr std::string_view k_exec_v1 = "client.authentication.k8s.io/v1";
constexpr std::string_view k_exec_v1beta1 = "client.authentication.k8s.io/v1beta1";

Result<std::string> read_named_file(const Origin& origin, const std::string& field,
                                    const std::string& path) {
  const auto tried = absolute_path(origin, path);
  auto content = read_file(tried);
  if (content || content.error().kind == ErrorKind::interrupted) {
    return content;
  }
  Hint next = content.error().next;
  if (path.starts_with('~') || path.starts_with('$')) {
    next = "write the path in full: a kubeconfig expands neither ~ nor variables";
  } else if (tried != path && content.error().reason == k_no_such_file) {
    next = "check the path, which is relative to the kubeconfig's own directory";
  }
  return fail(
      origin.error(field, fmt::format("{} {}: {}", field, tried, content.error().cause), next));
}

/// Returns an error about the content of `source`, at `FIELD` or `FIELD-data`, whichever is set.
Error pem_error(const Origin& origin, const PemSource& source, std::string_view cause,
                std::string next) {
  const bool is_inline = source.file.empty();
  const auto field = is_inline ? source.field + "-data" : source.field;
  const auto name = is_inline ? field : field + " " + absolute_path(origin, source.file);
  return origin.error(field, fmt::format("{}: {}", name, cause), std::move(next));
}

Result<std::string> read_pem(const Origin& origin, const PemSource& source) {
  if (source.file.empty()) {
    return source.data.reveal();
  }
  if (!source.data.empty()) {
    return fail(origin.error(source.field,
                             fmt::format("it has both {0} and {0}-data", source.field),
                             "remove one of the two"));
  }
  return read_named_file(origin, source.field, source.file);
}

/// Returns the undamaged certificates of a bundle. Go also skips the damaged ones in a CA bundle.
std::string valid_certificates(std::string_view text) {
  constexpr std::string_view k_begin = "-----BEGIN CERTIFICATE-----";
  std::string pem;
  for (auto start = text.find(k_begin); start != std::string_view::npos;) {
    const auto end = text.find(k_begin, start + 1);
    if (const auto one = parse_certificates(text.substr(start, end - start))) {
      pem += one->front().pem;
    }
    start = end;
  }
  return pem;
}

/// Returns only the certificates, because the file may also hold a private key, and the result is
/// not treated as a secret.
Result<std::string> read_certificates(const Origin& origin, const PemSource& source) {
  auto text = read_pem(origin, source);
  if (!text || !source.is_set()) {
    return text;
  }
  const auto certificates = parse_certificates(*text);
  if (!certificates) {
    if (auto valid = valid_certificates(*text);
        !valid.empty() && source.field.ends_with("authority")) {
      return valid;
    }
    return fail(pem_error(origin, source, certificates.error().cause,
                          "replace it with the whole certificate, in PEM form"));
  }
  std::string pem;
  for (const auto& certificate : *certificates) {
    pem += certificate.pem;
  }
  return pem;
}

/// In an HTTP header, a line break would start another header.
bool has_control_character(std::string_view text) {
  return std::any_of(text.begin(), text.end(),
                     [](unsigned char c) { return c < ' ' || c == 0x7f; });
}

std::string percent_decoded(const std::string& text) {
  int size = 0;
  const std::unique_ptr<char, decltype(&curl_free)> decoded(
      curl_easy_unescape(nullptr, text.c_str(), 0, &size), curl_free);
  return decoded ? std::string(decoded.get(), size) : text;
}

/// Removes `USER:PASSWORD@` from the URL, so that it is never printed or stored, and returns
/// `USER:PASSWORD`.
std::string take_login(std::string& url) {
  const auto scheme_end = url.find("://");
  const auto start = scheme_end == std::string::npos ? 0 : scheme_end + 3;
  const auto end = url.substr(0, url.find_first_of("/?#", start)).rfind('@');
  if (end == std::string::npos || end < start) {
    return "";
  }
  std::string login = url.substr(start, end - start);
  url.erase(start, end + 1 - start);
  return login;
}

/// Uses the user and password from the server's URL. As in kubectl, they take precedence over every
/// other source of the Authorization header.
void use_login(Connection& connection, const std::string& login) {
  const auto colon = std::min(login.find(':'), login.size());
  connection.username = percent_decoded(login.substr(0, colon));
  connection.password = Sensitive(percent_decoded(login.substr(std::min(colon + 1, login.size()))));
  connection.token = {};
  connection.token_file.clear();
  connection.exec.reset();
  connection.oidc.reset();
}

Result<> add_cluster(Connection& connection, const Cluster& cluster) {
  const Origin& origin = cluster.origin;
  if (cluster.server.empty()) {
    return fail(origin.error("server", "it has no server", "add `server: https://HOST:PORT`"));
  }
  const bool has_scheme = cluster.server.find("://") != std::string::npos;
  connection.server = has_scheme ? cluster.server : "http://" + cluster.server;
  // kubectl drops a query and a fragment. If the URL has an `@`, a `?` or `#` may instead be part
  // of a password, so the URL is left for validation to reject.
  if (connection.server.find('@') == std::string::npos) {
    connection.server = connection.server.substr(0, connection.server.find_first_of("?#"));
  }
  if (const auto checked = check_server_url("the server", connection.server); !checked) {
    return fail(origin.error("server", checked.error().cause, "correct the server's address"));
  }
  if (const auto checked = check_proxy_url("the proxy-url", cluster.proxy_url);
      !cluster.proxy_url.empty() && !checked) {
    return fail(origin.error("proxy-url", checked.error().cause, "correct or remove it"));
  }
  if (cluster.insecure && cluster.ca.is_set()) {
    return fail(origin.error("insecure-skip-tls-verify",
                             "it has both a certificate authority and insecure-skip-tls-verify",
                             "remove insecure-skip-tls-verify, so that the server is verified"));
  }
  const auto ca = read_certificates(origin, cluster.ca);
  if (!ca) {
    return fail(ca.error());
  }
  connection.ca = *ca;
  connection.insecure = cluster.insecure;
  connection.tls_server_name = cluster.tls_server_name;
  connection.proxy_url = cluster.proxy_url;
  connection.disable_compression = cluster.disable_compression;
  return {};
}

Result<> add_certificate(Connection& connection, const User& user) {
  if (!user.certificate.is_set()) {
    return {};
  }
  if (!user.key.is_set()) {
    return fail(user.origin.error("", "it has a client certificate and no key",
                                  "add client-key or client-key-data"));
  }
  const auto certificate = read_certificates(user.origin, user.certificate);
  const auto key = read_pem(user.origin, user.key);
  if (!certificate || !key) {
    return fail(certificate ? key.error() : certificate.error());
  }
  connection.client_certificate = *certificate;
  connection.client_key = Sensitive(*key);
  if (matches_key(connection.client_certificate, connection.client_key)) {
    return {};
  }
  if (const auto checked = check_private_key(connection.client_key); !checked) {
    return fail(pem_error(user.origin, user.key, checked.error().cause,
                          "replace it with the whole key, in PEM form and not encrypted"));
  }
  return fail(pem_error(user.origin, user.key, "it is not the key of the client certificate",
                        "use the key that the certificate was issued for"));
}

Result<> set_token(Connection& connection, const Origin& origin, std::string_view field,
                   std::string_view text) {
  if (has_control_character(trim(text))) {
    return fail(origin.error(field, "the token has a line break or another control character",
                             "put the token alone on one line"));
  }
  connection.token = Sensitive(std::string(trim(text)));
  return {};
}

Result<> add_token(Connection& connection, const User& user) {
  if (user.token_file.empty()) {
    return set_token(connection, user.origin, "token", user.token.reveal());
  }
  connection.token_file = absolute_path(user.origin, user.token_file);
  const auto content = read_named_file(user.origin, "tokenFile", user.token_file);
  if (content && !trim(*content).empty()) {
    return set_token(connection, user.origin, "tokenFile", *content);
  }
  if (!user.token.empty()) {
    return set_token(connection, user.origin, "token", user.token.reveal());
  }
  return fail(content
                  ? user.origin.error("tokenFile",
                                      fmt::format("tokenFile {} is empty", connection.token_file),
                                      "write the token to that file")
                  : content.error());
}

Result<> add_password(Connection& connection, const User& user) {
  if (!connection.token.empty() && (!user.username.empty() || !user.password.empty())) {
    return fail(user.origin.error("username", "it has both a token and a username or password",
                                  "remove one of the two"));
  }
  connection.username = user.username;
  connection.password = user.password;
  return {};
}

Result<OidcProvider> resolve_oidc(const User& user, const AuthProvider& provider) {
  Origin origin = user.origin;
  origin.path += ".auth-provider.config";
  OidcProvider oidc = provider.oidc;
  if (oidc.issuer.empty() || oidc.client_id.empty()) {
    return fail(origin.error("",
                             fmt::format("the oidc auth-provider has no {}",
                                         oidc.issuer.empty() ? "idp-issuer-url" : "client-id"),
                             "add it to the provider's config"));
  }
  PemSource source = provider.ca;
  if (!source.data.empty()) {
    source.file.clear();
  }
  // Unlike other paths, kubectl resolves this path against the working directory.
  std::error_code ignored;
  if (!source.file.empty() && std::filesystem::exists(source.file, ignored)) {
    source.file = std::filesystem::absolute(source.file, ignored);
  }
  const auto ca = read_certificates(origin, source);
  if (!ca) {
    return fail(ca.error());
  }
  oidc.ca = *ca;
  oidc.file = std::filesystem::absolute(origin.file, ignored);
  oidc.user = user.name;
  return oidc;
}

Result<> add_provider(Connection& connection, const User& user) {
  if (!user.provider) {
    return {};
  }
  if (user.exec) {
    return fail(user.origin.error("auth-provider", "it has both auth-provider and exec",
                                  "remove auth-provider"));
  }
  if (user.provider->name != "oidc") {
    return fail(user.origin.error(
        "auth-provider.name",
        fmt::format(R"(the auth-provider "{}" is not supported, only "oidc" is)",
                    user.provider->name),
        "use the provider's exec plugin, such as gke-gcloud-auth-plugin or kubelogin"));
  }
  const auto oidc = resolve_oidc(user, *user.provider);
  if (!oidc) {
    return fail(oidc.error());
  }
  if (!connection.token.empty() || !connection.username.empty()) {
    return {};
  }
  if (oidc->tokens == OidcProvider::Tokens()) {
    return fail(user.origin.error("auth-provider.config",
                                  "the oidc auth-provider has no id-token and no refresh-token",
                                  "sign in to get them"));
  }
  if (!oidc->tokens.id.empty() && !jwt_expiry(oidc->tokens.id)) {
    return fail(user.origin.error("auth-provider.config.id-token", "the id-token is not a JWT",
                                  "sign in again, or remove it if there is a refresh-token"));
  }
  connection.oidc = *oidc;
  return {};
}

Result<ExecPlugin::Interactive> interactive_mode(const Origin& origin, const Exec& exec) {
  const auto& mode = exec.interactive_mode;
  if (mode == "IfAvailable" || (mode.empty() && exec.plugin.api_version == k_exec_v1beta1)) {
    return ExecPlugin::Interactive::if_available;
  }
  if (mode == "Never" || mode == "Always") {
    return mode == "Never" ? ExecPlugin::Interactive::never : ExecPlugin::Interactive::always;
  }
  return fail(origin.error("exec.interactiveMode",
                           mode.empty()
                               ? fmt::format("{} requires exec.interactiveMode", k_exec_v1)
                               : fmt::format(R"(exec.interactiveMode cannot be "{}")", mode),
                           "set it to Never, IfAvailable or Always"));
}

Result<> add_exec(Connection& connection, const User& user) {
  if (!user.exec) {
    return {};
  }
  const Origin& origin = user.origin;
  ExecPlugin plugin = user.exec->plugin;
  if (plugin.command.empty()) {
    return fail(origin.error("exec.command", "exec has no command", "name the plugin's program"));
  }
  if (plugin.api_version != k_exec_v1 && plugin.api_version != k_exec_v1beta1) {
    return fail(origin.error(
        "exec.apiVersion",
        fmt::format(R"(exec.apiVersion "{}" is not supported)", plugin.api_version),
        fmt::format("set it to {} or {}, whichever the plugin speaks", k_exec_v1, k_exec_v1beta1)));
  }
  if (plugin.env.contains("")) {
    return fail(
        origin.error("exec.env", "a variable in exec.env has no name", "name or remove it"));
  }
  const auto interactive = interactive_mode(origin, *user.exec);
  if (!interactive) {
    return fail(interactive.error());
  }
  plugin.interactive = *interactive;
  if (plugin.command.find('/') != std::string::npos) {
    plugin.command = absolute_path(origin, plugin.command);
  }
  // As in kubectl, any static credential keeps the plugin from running.
  if (connection.token.empty() && connection.username.empty() &&
      connection.client_certificate.empty()) {
    connection.exec = std::move(plugin);
  }
  return {};
}

Result<> add_impersonation(Connection& connection, const User& user) {
  const Impersonation& as = user.impersonate;
  if (as.user.empty() && as != Impersonation()) {
    return fail(user.origin.error("",
                                  "as-uid, as-groups and as-user-extra need a user to impersonate",
                                  "add `as: USER`, or remove them"));
  }
  std::string values = as.user + as.uid + join(as.groups, "");
  for (const auto& [key, extra] : as.extra) {
    values += join(extra, "");
  }
  if (has_control_character(values)) {
    return fail(user.origin.error(
        "as", "the identity to impersonate has a line break or another control character",
        "check as, as-uid, as-groups and as-user-extra"));
  }
  connection.impersonate = as;
  return {};
}

}  // namespace

std::string absolute_path(const Origin& origin, const std::string& path) {
  if (path.starts_with('/')) {
    return path;
  }
  // If there is no working directory, reading the path fails later with its own error.
  std::error_code ignored;
  const auto kubeconfig = std::filesystem::absolute(origin.file, ignored);
  return (kubeconfig.parent_path() / path).lexically_normal();
}

Result<Connection> resolve(const Cluster& cluster, const User& user) {
  Connection connection;
  Cluster without_login = cluster;
  const std::string login = take_login(without_login.server);
  if (const auto added = add_cluster(connection, without_login); !added) {
    return fail(added.error());
  }
  // These run in order of precedence: each function sees the credentials that earlier ones have
  // set.
  for (const auto add :
       {add_certificate, add_token, add_password, add_provider, add_exec, add_impersonation}) {
    if (const auto added = add(connection, user); !added) {
      return fail(added.error());
    }
  }
  if (!login.empty()) {
    use_login(connection, login);
  }
  if (connection.exec) {
    connection.exec->cluster_config = cluster.exec_config;
  }
  if (!lower_case(connection.server).starts_with("https://")) {
    // Credentials are never sent over plain HTTP.
    return Connection{.server = connection.server,
                      .proxy_url = connection.proxy_url,
                      .disable_compression = connection.disable_compression,
                      .impersonate = connection.impersonate};
  }
  return connection;
}

Result<> check_self_contained(const Cluster& cluster, const User& user) {
  const auto refuse = [](const Origin& origin, const std::string& field) {
    return fail(origin.error(
        field,
        fmt::format("{} would use a file or program of this machine, which is not allowed in a "
                    "kubeconfig that was read from a server",
                    field),
        "store a kubeconfig that has its certificates, key or token inline"));
  };
  if (!cluster.ca.file.empty()) {
    return refuse(cluster.origin, cluster.ca.field);
  }
  for (const PemSource* source : {&user.certificate, &user.key}) {
    if (!source->file.empty()) {
      return refuse(user.origin, source->field);
    }
  }
  if (user.exec || !user.token_file.empty()) {
    return refuse(user.origin, user.exec ? "exec" : "tokenFile");
  }
  return {};
}

}  // namespace kubeio::kubeconfig
