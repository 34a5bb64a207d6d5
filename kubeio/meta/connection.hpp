#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "kubeio/base/sensitive.hpp"
#include "kubeio/json/json.hpp"

// The settings for connecting and authenticating to an API server, like client-go's `rest.Config`.
namespace kubeio {

struct ExecPlugin {
  enum class Interactive { never, if_available, always };

  std::string api_version;
  std::string command;  ///< An absolute path, or a bare name to look up in PATH.
  std::vector<std::string> args;
  StringMap env;
  std::string install_hint;
  Interactive interactive = Interactive::if_available;
  bool provide_cluster_info = false;
  std::string cluster_config;  ///< The cluster's exec extension as JSON text, if it has one.

  bool operator==(const ExecPlugin&) const = default;
};

/// The `oidc` auth-provider of a kubeconfig.
struct OidcProvider {
  struct Tokens {
    Sensitive id;
    Sensitive refresh;

    bool operator==(const Tokens&) const = default;
  };

  std::string issuer;
  std::string ca;  ///< The issuer's CA. Empty means the system's root CAs.
  std::string client_id;
  Sensitive client_secret;
  Tokens tokens;
  std::string file;  ///< The kubeconfig file that stores the tokens.
  /// The name of the user entry in that file.
  std::string user;

  bool operator==(const OidcProvider&) const = default;
};

struct Impersonation {
  std::string user;
  std::string uid;
  std::vector<std::string> groups;
  std::map<std::string, std::vector<std::string>> extra;

  bool operator==(const Impersonation&) const = default;
};

/// How to reach one API server, and as whom. Certificates and keys are PEM text, not paths.
struct Connection {
  std::string server;  ///< The URL with its scheme and any path prefix, as the user wrote it.
  std::string ca;      ///< Empty means the system's root CAs.
  bool insecure = false;
  std::string tls_server_name;
  std::string proxy_url;  ///< If empty, the proxy environment variables apply, by Go's rules.
  StringMap proxy_headers;
  bool disable_compression = false;
  /// Whether to keep `metadata.managedFields` in full. If false, objects of most kinds keep only
  /// the names of their field managers.
  bool keeps_field_sets = false;

  std::string client_certificate;
  Sensitive client_key;
  Sensitive token;
  std::string token_file;  ///< Takes precedence over `token` if the file is readable.
  std::string username;
  Sensitive password;
  std::optional<ExecPlugin> exec;
  std::optional<OidcProvider> oidc;
  Impersonation impersonate;

  bool operator==(const Connection&) const = default;
};

}  // namespace kubeio
