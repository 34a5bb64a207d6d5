#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "kubeio/http/http.hpp"
#include "kubeio/http/oidc.hpp"
#include "kubeio/meta/api.hpp"
#include "kubeio/os/event_loop.hpp"

// Supplies the credentials for each request: static ones, a token file, an exec plugin or OIDC.
namespace kubeio::remote {

/// Caches and refreshes the credential of one connection. A token file is read again every minute.
/// An exec plugin or an OIDC issuer is asked again when the credential expires, and all waiting
/// requests share that one refresh.
class Credentials {
 public:
  Credentials(EventLoop& loop, Connection connection, RemoteOptions options, Duration plugin_limit);

  /// Calls `reply` once with the current credential, and never before this function returns.
  [[nodiscard]] CancelHandle obtain(Reply<Credential> reply);
  /// Reports that the server answered 401 to `credential`. Returns true if `obtain` may now return
  /// a different credential.
  [[nodiscard]] bool invalidate(const Credential& credential);

 private:
  struct Waiter;

  [[nodiscard]] Result<Credential> read();
  void answer(const Result<Credential>& result);

  EventLoop& m_loop;
  Connection m_connection;
  RemoteOptions m_options;
  Duration m_plugin_limit;
  std::optional<OidcSession> m_oidc;
  std::optional<Credential> m_current;
  Time m_expires;
  std::vector<std::weak_ptr<Waiter>> m_waiters;
  CancelHandle m_issuing;
};

}  // namespace kubeio::remote
