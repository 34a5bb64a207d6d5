#pragma once

#include <optional>

#include "kubeio/base/error.hpp"
#include "kubeio/meta/connection.hpp"

// Reads and updates the OIDC tokens in a kubeconfig file. An issuer may accept each refresh token
// only once, so every program that uses the file, including kubectl, writes the latest tokens back.
namespace kubeio::kubeconfig {

/// Returns the tokens that are in the file now. Returns nullopt if the file can no longer be read,
/// or no longer has this user with the same issuer and client ID.
[[nodiscard]] std::optional<OidcProvider::Tokens> read_tokens(const OidcProvider& provider);
/// Rewrites the file with the provider's tokens, holding the same lock file as kubectl. Comments in
/// the file are lost, as they are with kubectl.
[[nodiscard]] Result<> store_tokens(const OidcProvider& provider);

}  // namespace kubeio::kubeconfig
