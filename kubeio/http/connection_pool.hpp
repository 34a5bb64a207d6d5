#pragma once

#include <functional>
#include <map>
#include <memory>

#include <curl/curl.h>

#include "kubeio/http/http.hpp"
#include "kubeio/http/transport_config.hpp"
#include "kubeio/os/event_loop.hpp"

namespace kubeio::remote {

/// Why there is no response.
struct Failure {
  enum class Kind {
    no_connection,  ///< Nothing was sent, and nothing else can be either.
    cut,            ///< The server may have acted on the request.
    abandoned,      ///< The same, but it was we who gave up: trying again would not help.
  };

  Kind kind = Kind::cut;
  Error error;
};

using Outcome = tl::expected<Response, Failure>;

/// The connections to one server: a libcurl multi handle, driven by the loop. Each transfer keeps
/// its pool alive, so a pool that is replaced finishes what it has.
///
/// Callbacks run from timers of their own, never from inside libcurl or the pool, so they may
/// destroy anything.
class Pool : public std::enable_shared_from_this<Pool> {
 public:
  /// `probe` is to send any small request, for the sake of the bytes that come back.
  Pool(EventLoop& loop, Route route, Limits limits, std::function<void()> probe);
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool();

  /// One attempt.
  [[nodiscard]] Pending send(const Request& request, const Credential& credential,
                             std::function<void(Outcome)> reply);

  /// Whether it has stopped answering. libcurl would go on using such a connection for ever.
  [[nodiscard]] bool is_silent() const { return m_silent; }
  [[nodiscard]] Time last_heard() const { return m_last_heard; }

 private:
  class Transfer;

  static int on_socket(CURL* easy, curl_socket_t socket, int what, void* self, void* context);
  static int on_timer(CURLM* multi, long milliseconds, void* self);
  void drive(curl_socket_t socket, int events);
  void note_asked();
  void note_heard();
  void read_again_soon();
  void give_up();
  [[nodiscard]] Failure timed_out() const;

  EventLoop& m_loop;
  Route m_route;
  Limits m_limits;
  std::function<void()> m_probe;
  CURLM* m_multi = nullptr;
  std::map<CURL*, Transfer*> m_transfers;
  std::map<curl_socket_t, Pending> m_sockets;
  Pending m_timer;
  Pending m_reread;
  Pending m_watchdog;  ///< Runs from a request until any byte comes, even if it is cancelled.
  Time m_last_heard;
  bool m_silent = false;
  int m_awaited = 0;  ///< Requests under way, other than streams.
  int m_run = 0;      ///< How many have been sent since the last break.
};

}  // namespace kubeio::remote
