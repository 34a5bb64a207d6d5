#include "kubeio/http/client_cache.hpp"

#include <string_view>

namespace kubeio::remote {
namespace {

bool is_below(const Connection& connection, const Connection& gateway) {
  const auto base =
      std::string_view(gateway.server).substr(0, gateway.server.find_last_not_of('/') + 1);
  if (connection.server.size() <= gateway.server.size() || !connection.server.starts_with(base) ||
      connection.server[base.size()] != '/') {
    return false;
  }
  Connection moved = connection;
  moved.server = gateway.server;
  return moved == gateway;
}

}  // namespace

std::shared_ptr<Client> ClientCache::open(const Connection& connection) {
  std::erase_if(m_entries, [](const Entry& entry) { return entry.client.expired(); });
  auto client = std::make_shared<Client>(m_loop, connection, m_options);
  for (const Entry& entry : m_entries) {
    if (is_below(connection, entry.connection) && client->send_through(entry.client.lock())) {
      return client;
    }
  }
  m_entries.push_back({connection, client});
  return client;
}

}  // namespace kubeio::remote
