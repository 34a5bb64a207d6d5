#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "kubeio/base/error.hpp"
#include "kubeio/base/sensitive.hpp"
#include "kubeio/meta/object.hpp"

// Kubernetes' bootstrap tokens, and token-based discovery: verifying the `cluster-info` ConfigMap
// to learn a server's CA, as `karmadactl register` and `kubeadm join` do.
namespace kubeio {

struct BootstrapToken {
  std::string id;
  Sensitive secret;

  /// Returns the token as `ID.SECRET`.
  [[nodiscard]] Sensitive whole() const { return Sensitive(id + "." + secret.reveal()); }
};

/// Parses `ID.SECRET`. The usage error does not quote the text, which may be a mistyped secret.
[[nodiscard]] Result<BootstrapToken> parse_bootstrap_token(std::string_view text);
[[nodiscard]] BootstrapToken random_bootstrap_token();

/// Validates a CA hash of the form `sha256:HEX`, and returns it in lower case.
[[nodiscard]] Result<std::string> parse_ca_hash(std::string_view text);

/// Returns the detached JWS that the bootstrapsigner controller stores for this token.
[[nodiscard]] std::string sign_cluster_info(std::string_view kubeconfig,
                                            const BootstrapToken& token);

/// The `Error::reason` when `cluster-info` has no signature for the token. The token has expired,
/// was deleted, or is so new that the bootstrapsigner controller has not seen it yet.
inline constexpr const char* k_unsigned = "Unsigned";

/// Verifies the signature of `cluster-info`, and returns its CA certificates as PEM. If `pins` is
/// not empty, only the certificates with one of those hashes are returned. If none matches, the
/// error shows both the expected hashes and the server's.
[[nodiscard]] Result<std::string> verified_ca_bundle(const Object& cluster_info,
                                                     const BootstrapToken& token,
                                                     const std::vector<std::string>& pins);

/// Like `verified_ca_bundle`, but does not verify the signature. The result therefore proves
/// nothing about the server.
[[nodiscard]] Result<std::string> unverified_ca_bundle(const Object& cluster_info,
                                                       const std::vector<std::string>& pins);

}  // namespace kubeio
