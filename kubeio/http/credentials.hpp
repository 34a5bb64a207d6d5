#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "kubeio/http/http.hpp"
#include "kubeio/http/oidc.hpp"
#include "kubeio/meta/api.hpp"
#include "kubeio/os/event_loop.hpp"

namespace kubeio::remote {

/// A connection's credential, kept fresh: a token file is read again each minute, and a plugin
/// or an OIDC issuer is asked again at expiry, once for all who wait.
class Credentials {
 public:
  Credentials(EventLoop& loop, Connection connection, RemoteOptions options, Duration plugin_limit);

  /// Calls back once, and never before returning.
  [[nodiscard]] Pending obtain(Reply<Credential> reply);
  /// Takes note of a 401. True if asking again may give another credential.
  [[nodiscard]] bool refuse(const Credential& credential);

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
  Pending m_issuing;
};

}  // namespace kubeio::remote
