#include "kubeio/http/client_cache.hpp"

namespace kubeio::remote {
namespace {

bool differs_only_in_server(const Connection& connection, const Connection& gateway) {
  Connection moved = connection;
  moved.server = gateway.server;
  return moved == gateway;
}

}  // namespace

std::shared_ptr<Client> ClientCache::open(const Connection& connection) {
  std::erase_if(m_entries, [](const Entry& entry) { return entry.client.expired(); });
  auto client = std::make_shared<Client>(m_loop, connection, m_options);
  for (const Entry& entry : m_entries) {
    if (differs_only_in_server(connection, entry.connection) &&
        client->send_through(entry.client.lock())) {
      return client;
    }
  }
  m_entries.push_back({connection, client});
  return client;
}

}  // namespace kubeio::remote
