#pragma once

#include "kubeio/http/http.hpp"
#include "kubeio/http/options.hpp"
#include "kubeio/meta/api.hpp"
#include "kubeio/os/event_loop.hpp"

namespace kubeio::remote {

/// A provider as it stands now, and the tokens that its kubeconfig had when it was last read.
struct OidcSession {
  OidcProvider provider;
  OidcProvider::Tokens stored;
};

/// Gives the session's ID token while it lasts, and otherwise one from the kubeconfig or, failing
/// that, from the issuer. The session must outlive the call.
[[nodiscard]] Pending obtain_id_token(EventLoop& loop, OidcSession& session,
                                      const RemoteOptions& options, Reply<IssuedCredential> reply);

}  // namespace kubeio::remote
