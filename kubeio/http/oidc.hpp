#pragma once

#include "kubeio/http/http.hpp"
#include "kubeio/http/options.hpp"
#include "kubeio/meta/api.hpp"
#include "kubeio/os/event_loop.hpp"

// Refreshes the ID token of a kubeconfig's `oidc` auth-provider, like client-go's plugin of the
// same name.
namespace kubeio::remote {

/// The provider with its current tokens, and the tokens that were last read from or written to its
/// kubeconfig.
struct OidcSession {
  OidcProvider provider;
  OidcProvider::Tokens stored;
};

/// Replies with the session's ID token if it has not expired. Otherwise looks for a newer token in
/// the kubeconfig, and then asks the issuer. `session` must outlive the returned handle.
[[nodiscard]] CancelHandle obtain_id_token(EventLoop& loop, OidcSession& session,
                                           const RemoteOptions& options,
                                           Reply<IssuedCredential> reply);

}  // namespace kubeio::remote
