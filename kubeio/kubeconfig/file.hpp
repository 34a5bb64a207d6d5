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

// A kubeconfig as it is written: its fields have their types, but nothing else is checked and no
// file that it names has been read.
namespace kubeio::kubeconfig {

/// Where an entry is written, for its errors and its relative paths.
struct Origin {
  std::string file;
  std::shared_ptr<const YamlLines> lines;
  std::string path;   ///< In the document: `users.2.user`.
  std::string label;  ///< `user "admin"`.

  /// A usage error at the line of this field of the entry, or else of the nearest thing around it.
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
  std::string exec_config;  ///< JSON text, if it has an extension for exec plugins.
};

struct Exec {
  ExecPlugin plugin;
  std::string interactive_mode;
};

struct AuthProvider {
  std::string name;
  OidcProvider oidc;
  PemSource ca;  ///< The issuer's.
};

struct User {
  Origin origin;
  std::string name;  ///< Set only once a context has chosen it.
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

/// One file, or several merged.
struct Config {
  Origin origin;  ///< Of the file that sets `current_context`.
  std::string current_context;
  std::map<std::string, Cluster> clusters;
  std::map<std::string, User> users;
  std::map<std::string, Context> contexts;
};

/// `file` is the text's name in errors. An empty text is an empty configuration.
[[nodiscard]] Result<Config> decode(std::string_view text, const std::string& file);

}  // namespace kubeio::kubeconfig
