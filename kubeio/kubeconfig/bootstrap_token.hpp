#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "kubeio/base/error.hpp"
#include "kubeio/base/sensitive.hpp"
#include "kubeio/meta/object.hpp"

// Kubernetes' bootstrap tokens, and the trust that one gives in a server's `cluster-info`.
namespace kubeio {

struct BootstrapToken {
  std::string id;
  Sensitive secret;

  /// `ID.SECRET`.
  [[nodiscard]] Sensitive whole() const { return Sensitive(id + "." + secret.reveal()); }
};

/// A usage error that does not repeat the text, which may be nearly a secret.
[[nodiscard]] Result<BootstrapToken> parse_bootstrap_token(std::string_view text);
[[nodiscard]] BootstrapToken random_bootstrap_token();

/// Checks `sha256:HEX` and gives it in lower case, or a usage error.
[[nodiscard]] Result<std::string> parse_pin(std::string_view text);

/// The detached JWS that the bootstrap signer stores for this token.
[[nodiscard]] std::string sign_cluster_info(std::string_view kubeconfig,
                                            const BootstrapToken& token);

/// The `cluster-info` ConfigMap has no signature for the token: it is expired, deleted or so new
/// that the signer has not seen it yet.
inline constexpr const char* k_unsigned = "Unsigned";

/// The authorities to trust, as PEM, once the ConfigMap's signature has proved them. With pins,
/// only those that match one; if none does, the error shows both the pins and the server's hashes.
[[nodiscard]] Result<std::string> trusted_authorities(const Object& cluster_info,
                                                      const BootstrapToken& token,
                                                      const std::vector<std::string>& pins);

/// The same without the check of the signature, so it proves nothing about the server.
[[nodiscard]] Result<std::string> published_authorities(const Object& cluster_info,
                                                        const std::vector<std::string>& pins);

}  // namespace kubeio
