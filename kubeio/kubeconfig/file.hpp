#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "kubeio/base/error.hpp"
#include "kubeio/meta/connection.hpp"
#include "kubeio/yaml/yaml.hpp"

// The contents of a kubeconfig file, like client-go's `clientcmd/api.Config`. Decoding checks the
// types of the fields. It does not validate their values, or read the files that they name.
namespace kubeio::kubeconfig {

/// The hint for a file that may be the wrong one.
inline constexpr const char* k_not_a_kubeconfig =
    "check that this is the kubeconfig that you meant";

/// Where an entry is defined. This is used in error messages and to resolve relative paths.
struct Origin {
  std::string file;
  std::shared_ptr<const YamlLines> lines;
  std::string path;   ///< The entry's path in the document: `users.2.user`.
  std::string label;  ///< The entry's name in messages: `user "admin"`.

  /// Returns a usage error with the line number of `field` in this entry. If the field is absent,
  /// the line is that of its nearest parent.
  [[nodiscard]] Error error(std::string_view field, std::string_view cause, Hint next) const;
};

/// PEM text, which is either in the file that `FIELD` names or inline in `FIELD-data`.
struct PemSource {
  std::string field;
  std::string file;
  Sensitive data;

  [[nodiscard]] bool is_set() const { return !file.empty() || !data.empty(); }
};

struct Cluster {
  Origin origin;
  std::string server;
  PemSource ca;
  bool insecure = false;
  std::string tls_server_name;
  std::string proxy_url;
  bool disable_compression = false;
  /// The cluster's extension for exec plugins as JSON text, if it has one.
  std::string exec_config;
};

struct Exec {
  ExecPlugin plugin;
  std::string interactive_mode;
};

struct AuthProvider {
  std::string name;
  OidcProvider oidc;
  PemSource ca;  ///< The CA of the OIDC issuer.
};

struct User {
  Origin origin;
  std::string name;  ///< Empty until a context selects this user.
  PemSource certificate;
  PemSource key;
  Sensitive token;
  std::string token_file;
  std::string username;
  Sensitive password;
  Impersonation impersonate;
  std::optional<Exec> exec;
  std::optional<AuthProvider> provider;
};

struct Context {
  Origin origin;
  std::string cluster;
  std::string user;
  std::string ns;
};

/// One kubeconfig file, or several files merged.
struct Config {
  Origin origin;  ///< The file that sets `current_context`.
  std::string current_context;
  std::map<std::string, Cluster> clusters;
  std::map<std::string, User> users;
  std::map<std::string, Context> contexts;
};

/// Decodes a kubeconfig. `file` names the text in errors. An empty text is an empty configuration.
[[nodiscard]] Result<Config> decode(std::string_view text, const std::string& file);

}  // namespace kubeio::kubeconfig
