#pragma once

#include <string>
#include <string_view>

#include "kubeio/base/error.hpp"
#include "kubeio/json/json.hpp"
#include "kubeio/meta/connection.hpp"

namespace kubeio {

/// One context of a kubeconfig, with every file that it names read in.
struct KubeContext {
  std::string name;
  std::string cluster_name;
  std::string ns;
  Connection connection;
  /// The file that was asked for, or the only one that was found. Empty if there were several.
  std::string file;
  /// The kubeconfig has no other context, and this one is current.
  bool is_only_context = false;
};

struct KubeconfigSource {
  std::string file;     ///< Empty: `KUBECONFIG`, then `~/.kube/config`, then the Pod's account.
  std::string context;  ///< Empty: the current one.
  /// Where a Pod finds its account's token and CA.
  std::string account_directory = "/var/run/secrets/kubernetes.io/serviceaccount";
};

/// Loads as kubectl does, with `environment` in place of the process's. Errors are of the usage
/// kind, and name the file. An unknown context has the reason `k_no_such_context`.
///
/// Where kubectl would guess at a server, this fails: nothing falls back to `localhost:8080`, and a
/// file or context that was asked for never falls back to the Pod's account.
[[nodiscard]] Result<KubeContext> load_kubeconfig(const KubeconfigSource& source,
                                                  const StringMap& environment);

inline constexpr const char* k_no_such_context = "NoSuchContext";

/// The current context of a kubeconfig that came from a server, or its only cluster if it has no
/// contexts. Its author is not trusted with this machine: a path or an exec plugin is an error.
[[nodiscard]] Result<KubeContext> parse_stored_kubeconfig(std::string_view text,
                                                          const std::string& context = "");

/// A kubeconfig with one context, and the server, CA, certificate, key and token inline.
[[nodiscard]] Sensitive write_kubeconfig(const KubeContext& context, const std::string& user_name);

}  // namespace kubeio
