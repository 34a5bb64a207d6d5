#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "kubeio/http/client.hpp"

// Lets the clients of APIs that one server proxies share that server's connections and credentials,
// like client-go's caches of transports and of exec plugins.
namespace kubeio::remote {

class ClientCache {
 public:
  ClientCache(EventLoop& loop, RemoteOptions options)
      : m_loop(loop), m_options(std::move(options)) {}

  /// Always returns a new client. If `server` is a `proxy` subresource of a client in use, and the
  /// connections are otherwise equal, the new client sends through that one. A hundred proxied
  /// servers then cost one TLS handshake, and one run of an exec plugin or one OIDC refresh.
  [[nodiscard]] std::shared_ptr<Client> open(const Connection& connection);

 private:
  struct Entry {
    Connection connection;
    std::weak_ptr<Client> client;
  };

  EventLoop& m_loop;
  RemoteOptions m_options;
  std::vector<Entry> m_entries;
};

}  // namespace kubeio::remote
