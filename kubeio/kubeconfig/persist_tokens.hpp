#pragma once

#include <optional>

#include "kubeio/base/error.hpp"
#include "kubeio/meta/connection.hpp"

// An issuer may accept each refresh token only once, so all who use a kubeconfig, kubectl too, pass
// the latest tokens on through it.
namespace kubeio::kubeconfig {

/// Nothing if the file can no longer be read, or no longer has that user with that issuer.
[[nodiscard]] std::optional<OidcProvider::Tokens> read_tokens(const OidcProvider& provider);
/// Rewrites the file with the provider's tokens, under kubectl's lock. Comments are lost, as they
/// are when kubectl does so.
[[nodiscard]] Result<> store_tokens(const OidcProvider& provider);

}  // namespace kubeio::kubeconfig
