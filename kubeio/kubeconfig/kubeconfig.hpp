#pragma once

#include <string>
#include <string_view>

#include "kubeio/base/error.hpp"
#include "kubeio/json/json.hpp"
#include "kubeio/meta/connection.hpp"

// Loads and writes kubeconfigs, like client-go's `clientcmd` package.
namespace kubeio {

/// One context of a kubeconfig, with every file that it names read in.
struct KubeContext {
  std::string name;
  std::string cluster_name;
  std::string ns;
  Connection connection;
  /// The file that the caller named, or the only file that was found. Empty if several were merged.
  std::string file;
  /// Whether this is the kubeconfig's only context, and also its current context.
  bool is_only_context = false;
  /// The absolute paths of the client certificate and its key. Each is empty if it is inline.
  std::string certificate_file;
  std::string key_file;
};

struct KubeconfigSource {
  /// If empty, `KUBECONFIG` is used, then `~/.kube/config`, then the Pod's ServiceAccount.
  std::string file;
  std::string context;  ///< Empty means the current context.
  /// The directory where a Pod's ServiceAccount token and CA are mounted.
  std::string service_account_directory = "/var/run/secrets/kubernetes.io/serviceaccount";
};

/// Loads a context as kubectl does, reading variables from `environment`. Errors are usage errors
/// that name the file. An unknown context has the reason `k_no_such_context`.
///
/// Unlike kubectl, this never guesses a server. It does not fall back to `localhost:8080`, and if
/// the caller named a file or a context, it does not fall back to the Pod's ServiceAccount.
[[nodiscard]] Result<KubeContext> load_kubeconfig(const KubeconfigSource& source,
                                                  const StringMap& environment);

inline constexpr const char* k_no_such_context = "NoSuchContext";

/// Parses a kubeconfig that was read from a server, such as from a Secret. By default it selects
/// the current context, or the only cluster if there are no contexts. The kubeconfig's author must
/// not get access to this machine, so a file path or an exec plugin is an error.
[[nodiscard]] Result<KubeContext> parse_stored_kubeconfig(std::string_view text,
                                                          const std::string& context = "");

/// Returns the server's address, TLS settings and proxy, as the `cluster` of a kubeconfig.
[[nodiscard]] Json cluster_entry(const Connection& connection);
/// Returns a kubeconfig with one context. The CA, client certificate, key and token are inline.
[[nodiscard]] Sensitive write_kubeconfig(const KubeContext& context, const std::string& user_name);
/// Like `write_kubeconfig`, but keeps every way to authenticate, and impersonation. A credential
/// that came from a file stays in that file, and is named by its absolute path.
[[nodiscard]] Sensitive export_kubeconfig(const KubeContext& context, const std::string& user_name);

}  // namespace kubeio
