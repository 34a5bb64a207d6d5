#pragma once

#include <functional>
#include <map>
#include <memory>

#include <curl/curl.h>

#include "kubeio/http/http.hpp"
#include "kubeio/http/transport_config.hpp"
#include "kubeio/os/event_loop.hpp"

// Sends single HTTP requests through libcurl, reusing connections. Retries and authentication are
// left to `Client`.
namespace kubeio::remote {

/// Why a request got no response.
struct Failure {
  enum class Kind {
    no_connection,    ///< The request was not sent, and other requests would fail too.
    connection_lost,  ///< The connection was lost. The server may have acted on the request.
    /// The client gave up, and a retry would not help. The server may have acted on the request.
    abandoned,
  };

  Kind kind = Kind::connection_lost;
  Error error;
};

using Outcome = tl::expected<Response, Failure>;

/// The connections to one server: a libcurl multi handle that the event loop drives. Each transfer
/// keeps its pool alive, so a pool that has been replaced still finishes its transfers.
///
/// Callbacks run from their own timers, never from inside libcurl or the pool, so a callback may
/// destroy anything.
class ConnectionPool : public std::enable_shared_from_this<ConnectionPool> {
 public:
  /// `probe` must send a small request. The pool calls it when libcurl needs new bytes on the
  /// connection to notice that a reply has ended.
  ConnectionPool(EventLoop& loop, TransportConfig transport, Limits limits,
                 std::function<void()> probe);
  ConnectionPool(const ConnectionPool&) = delete;
  ConnectionPool& operator=(const ConnectionPool&) = delete;
  ~ConnectionPool();

  /// Sends the request once, with no retries.
  [[nodiscard]] CancelHandle send(const Request& request, const Credential& credential,
                                  std::function<void(Outcome)> reply);

  /// Whether the server has stopped answering on this pool's connections. The caller must then
  /// replace the pool, because libcurl would keep using them forever.
  [[nodiscard]] bool is_unresponsive() const { return m_unresponsive; }
  [[nodiscard]] Time last_received() const { return m_last_received; }

 private:
  class Transfer;

  static int on_socket(CURL* easy, curl_socket_t socket, int what, void* self, void* context);
  static int on_timer(CURLM* multi, long milliseconds, void* self);
  void drive(curl_socket_t socket, int events);
  void on_request_started();
  void on_bytes_received();
  void read_again_soon();
  void give_up();
  [[nodiscard]] Failure timed_out() const;

  EventLoop& m_loop;
  TransportConfig m_transport;
  Limits m_limits;
  std::function<void()> m_probe;
  CURLM* m_multi = nullptr;
  std::map<CURL*, Transfer*> m_transfers;
  std::map<curl_socket_t, CancelHandle> m_sockets;
  CancelHandle m_timer;
  CancelHandle m_reread;
  /// The timer that calls `give_up`. It starts with a request, and stops when any byte arrives.
  /// Cancelling the request does not stop it.
  CancelHandle m_watchdog;
  Time m_last_received;
  bool m_unresponsive = false;
  int m_in_flight = 0;  ///< The number of requests in flight, not counting streams.
  /// The number of requests sent since the pool was last idle, up to `k_long_burst`.
  int m_burst_length = 0;
};

}  // namespace kubeio::remote
