#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <string>

#include "kubeio/http/credentials.hpp"
#include "kubeio/http/http.hpp"
#include "kubeio/http/options.hpp"
#include "kubeio/http/transport_config.hpp"
#include "kubeio/meta/api.hpp"
#include "kubeio/os/event_loop.hpp"

// The HTTP client for one API server, like client-go's `RESTClient`.
namespace kubeio::remote {

class ConnectionPool;

/// Queues, authenticates and logs the requests to one server, and retries them where that is safe.
class Client {
 public:
  Client(EventLoop& loop, const Connection& connection, RemoteOptions options, Limits limits = {});
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;

  /// Replies with the body of a 2xx response. Any other status is an error. If `request` holds an
  /// error, the reply is that error. `reply` is never called before this function returns.
  [[nodiscard]] CancelHandle send(Result<Request> request, Reply<std::string> reply);

  /// Makes this client use the connections and credentials of `gateway`. It keeps its own queue, so
  /// that a silent server behind the gateway holds up no other. Call it before `send`.
  ///
  /// Returns false, and changes nothing, unless this client's address is a `proxy` subresource of
  /// `gateway`. Any other path may be a server for which an exec plugin issues other credentials.
  [[nodiscard]] bool send_through(std::shared_ptr<Client> gateway);

  [[nodiscard]] Loop& loop() const { return m_loop; }
  [[nodiscard]] const Limits& limits() const { return m_limits; }
  /// The server's address, for messages.
  [[nodiscard]] const std::string& server() const { return m_server; }
  [[nodiscard]] Time server_time() const { return m_loop.now() + m_clock_offset; }
  /// Whether objects of this type keep their whole `managedFields`. Leases and Clusters always do,
  /// because that field shows when each program last wrote them, by the server's clock.
  [[nodiscard]] bool keeps_field_sets(const ResourceType& type) const {
    return m_keeps_field_sets || type.kind == "Lease" ||
           type.api_version.starts_with("cluster.karmada.io/");
  }

 private:
  class Call;

  /// The client that holds the connections and the credentials.
  [[nodiscard]] Client& sender() { return m_gateway ? *m_gateway : *this; }
  void start_waiting_soon();
  void fail_waiting(const Error& error);
  [[nodiscard]] ConnectionPool& pool_for(const Credential& credential);
  void update_clock_and_warn(const Request& request, const Response& response, Time sent);
  void schedule_heartbeat();
  void probe();

  EventLoop& m_loop;
  RemoteOptions m_options;
  Limits m_limits;
  Result<TransportConfig> m_transport;
  std::string m_server;
  bool m_keeps_field_sets;
  std::shared_ptr<Client> m_gateway;
  Credentials m_credentials;
  std::shared_ptr<ConnectionPool> m_pool;
  std::string m_pool_certificate;
  Duration m_clock_offset{};
  std::set<std::string> m_warned;

  std::uint64_t m_last_id = 0;
  std::map<std::uint64_t, Call*> m_waiting;
  std::size_t m_in_flight = 0;
  std::size_t m_streams = 0;
  CancelHandle m_starter;
  CancelHandle m_heartbeat;
  /// Declared last so that it is destroyed first: the destructor of a `Call` uses the other fields.
  CancelHandle m_probe;
};

}  // namespace kubeio::remote
