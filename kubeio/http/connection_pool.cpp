#include "kubeio/http/connection_pool.hpp"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include <fmt/core.h>
#include <poll.h>
#include <sys/resource.h>

#include "kubeio/base/scan.hpp"
#include "kubeio/base/text.hpp"
#include "kubeio/http/easy_handle.hpp"
#include "kubeio/http/status.hpp"

namespace kubeio::remote {
namespace {

/// How long an HTTP/2 reply may stall before `start_stall_timer` checks whether it has already
/// ended.
constexpr Duration k_stall_timeout = std::chrono::milliseconds(200);
/// libcurl visits every transfer on a connection each time it reads from it. A burst of
/// `k_long_burst` requests with no idle gap of `k_idle_gap` means that the server is the
/// bottleneck. Replies are then read in batches, `k_batch_delay` apart, to save CPU time.
constexpr int k_long_burst = 256;
constexpr Duration k_idle_gap = std::chrono::milliseconds(30);
constexpr Duration k_batch_delay = std::chrono::milliseconds(12);
/// Servers announce their own, lower limit. By default, libcurl would open another connection for
/// every hundred streams.
constexpr long k_max_streams = 1000;

/// Each server needs three file descriptors, so the usual soft limit of 1024 is too low for a
/// fleet.
void raise_descriptor_limit() {
  rlimit limit{};
  if (::getrlimit(RLIMIT_NOFILE, &limit) == 0) {
    limit.rlim_cur = std::max(limit.rlim_cur, std::min<rlim_t>(limit.rlim_max, 65536));
    ::setrlimit(RLIMIT_NOFILE, &limit);
  }
}

CURLcode prepare_process() {
  raise_descriptor_limit();
  return curl_global_init(CURL_GLOBAL_DEFAULT);
}

void read_header(std::string_view line, Response& response) {
  const auto colon = line.find(':');
  if (colon == std::string_view::npos) {
    return;
  }
  const std::string name = lower_case(line.substr(0, colon));
  const std::string value(trim(line.substr(colon + 1)));
  if (name == "warning") {
    response.warnings.push_back(value);
  } else if (name == "etag") {
    response.etag = value;
  } else if (name == "date") {
    const std::chrono::seconds date(curl_getdate(value.c_str(), nullptr));
    if (date.count() > 0 && date < std::chrono::years(200)) {
      response.date = Time(date);
    }
  } else if (name == "retry-after") {
    if (const auto seconds = parse_number<std::uint16_t>(value)) {
      response.retry_after = std::chrono::seconds(*seconds);
    }
  }
}

}  // namespace

class ConnectionPool::Transfer {
 public:
  Transfer(std::shared_ptr<ConnectionPool> pool, const Request& request,
           const Credential& credential, std::function<void(Outcome)> reply)
      : m_pool(std::move(pool)),
        m_easy(m_pool->m_transport, request, credential, m_pool->m_limits.connect),
        m_on_data(request.on_data),
        m_reply(std::move(reply)) {
    m_easy.set(CURLOPT_PREREQFUNCTION, on_connected);
    m_easy.set(CURLOPT_PREREQDATA, this);
    m_easy.set(CURLOPT_HEADERFUNCTION, on_header);
    m_easy.set(CURLOPT_HEADERDATA, this);
    m_easy.set(CURLOPT_WRITEFUNCTION, on_body);
    m_easy.set(CURLOPT_WRITEDATA, this);
    m_pool->m_transfers.emplace(m_easy.get(), this);
    if (!m_on_data) {
      m_pool->on_request_started();
    }
    curl_multi_add_handle(m_pool->m_multi, m_easy.get());
    limit_to(m_pool->m_limits.request);
  }
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;
  ~Transfer() { leave_pool(); }

  [[nodiscard]] bool was_sent() const { return m_sent; }

  [[nodiscard]] Outcome outcome_of(CURLcode code) {
    if (code == CURLE_OK) {
      return m_streaming ? m_response : std::move(m_response);
    }
    if (is_too_large()) {
      const std::size_t limit = m_pool->m_limits.reply_bytes;
      return tl::unexpected(Failure{
          Failure::Kind::abandoned,
          {.cause = fmt::format(
               "the reply of {} is larger than {}", m_pool->m_transport.describe(),
               limit >> 20U > 0 ? fmt::format("{} MiB", limit >> 20U) : counted(limit, "byte")),
           .next = k_check_address,
           .reason = k_reply_too_large}});
    }
    // libcurl reconnects by itself when a pooled connection has died, so a connection error can
    // occur even after `m_sent` was set.
    const bool connected = m_sent && code != CURLE_COULDNT_CONNECT &&
                           code != CURLE_OPERATION_TIMEDOUT && code != CURLE_SSL_CONNECT_ERROR &&
                           code != CURLE_PEER_FAILED_VERIFICATION;
    return tl::unexpected(
        Failure{connected ? Failure::Kind::connection_lost : Failure::Kind::no_connection,
                m_easy.explain(code, m_sent)});
  }

  void finish(Outcome outcome) {
    leave_pool();
    m_deadline.reset();
    m_stall_timer.reset();
    m_outcome = m_streaming ? Response{.status = m_response.status} : std::move(outcome);
    deliver_soon();
  }

 private:
  static int on_connected(void* self, char* /*remote*/, char* /*local*/, int /*remote_port*/,
                          int /*local_port*/) {
    static_cast<Transfer*>(self)->m_sent = true;
    return CURL_PREREQFUNC_OK;
  }

  static std::size_t on_header(char* data, std::size_t /*one*/, std::size_t size, void* self) {
    auto& transfer = *static_cast<Transfer*>(self);
    transfer.m_pool->on_bytes_received();
    if (const std::string_view line = trim({data, size}); line.empty()) {
      transfer.end_headers();
    } else {
      read_header(line, transfer.m_response);
    }
    transfer.m_header_bytes += size;  // Older libcurl does not limit the size of headers.
    return transfer.is_too_large() ? 0 : size;
  }

  static std::size_t on_body(char* data, std::size_t /*one*/, std::size_t size, void* self) {
    auto& transfer = *static_cast<Transfer*>(self);
    transfer.m_pool->on_bytes_received();
    transfer.m_response.body.append(data, size);
    if (transfer.m_streaming) {
      transfer.m_has_data = true;
      transfer.deliver_soon();
    } else {
      transfer.start_stall_timer();
    }
    return transfer.is_too_large() ? 0 : size;
  }

  [[nodiscard]] bool is_too_large() const {
    return std::max(m_header_bytes, m_response.body.size()) > m_pool->m_limits.reply_bytes;
  }

  void end_headers() {
    long status = 0;
    curl_easy_getinfo(m_easy.get(), CURLINFO_RESPONSE_CODE, &status);
    m_response.status = static_cast<int>(status);
    if (m_on_data && status == 200) {
      m_streaming = m_has_data = true;
      limit_to(m_pool->m_limits.stream);
      deliver_soon();
    } else {
      start_stall_timer();
    }
  }

  /// Works around libcurl 7.88, which can deliver a whole HTTP/2 reply and not notice that it has
  /// ended. There are two cases:
  ///
  /// If the reply arrived before the request's body was fully sent, libcurl notices on the next
  /// read by this handle. Pausing and unpausing the handle forces that read.
  ///
  /// If the last frame overflowed libcurl's buffer, libcurl notices only when new bytes arrive on
  /// the connection. The probe request causes that.
  void start_stall_timer() {
    long version = 0;
    curl_easy_getinfo(m_easy.get(), CURLINFO_HTTP_VERSION, &version);
    if (version != CURL_HTTP_VERSION_2_0) {
      return;
    }
    m_stall_timer = m_pool->m_loop.after(k_stall_timeout, [this] {
      curl_easy_pause(m_easy.get(), CURLPAUSE_SEND);
      curl_easy_pause(m_easy.get(), CURLPAUSE_CONT);
      m_pool->drive(CURL_SOCKET_TIMEOUT, 0);
      if (!m_outcome) {
        m_pool->m_probe();
      }
    });
  }

  void limit_to(Duration limit) {
    m_deadline =
        m_pool->m_loop.after(limit, [this] { finish(tl::unexpected(m_pool->timed_out())); });
  }

  void leave_pool() {
    if (m_pool->m_transfers.erase(m_easy.get()) != 0) {
      m_pool->m_in_flight -= m_on_data ? 0 : 1;
      curl_multi_remove_handle(m_pool->m_multi, m_easy.get());
      m_pool->read_again_soon();
    }
  }

  void deliver_soon() {
    if (!m_delivery) {
      m_delivery = m_pool->m_loop.after({}, [this] { deliver(); });
    }
  }

  /// Runs at most one callback, as its last action, because the callback may destroy this transfer.
  void deliver() {
    m_delivery.reset();
    if (std::exchange(m_has_data, false)) {
      if (m_outcome) {
        deliver_soon();
      }
      const auto on_data = m_on_data;
      on_data(std::exchange(m_response.body, {}));
    } else if (m_outcome) {
      std::exchange(m_reply, {})(std::move(*m_outcome));
    }
  }

  std::shared_ptr<ConnectionPool> m_pool;
  EasyHandle m_easy;
  std::function<void(const std::string&)> m_on_data;
  std::function<void(Outcome)> m_reply;
  Response m_response;
  std::optional<Outcome> m_outcome;
  std::size_t m_header_bytes = 0;
  bool m_sent = false;
  bool m_streaming = false;
  bool m_has_data = false;
  CancelHandle m_deadline;
  CancelHandle m_stall_timer;
  CancelHandle m_delivery;
};

ConnectionPool::ConnectionPool(EventLoop& loop, TransportConfig transport, Limits limits,
                               std::function<void()> probe)
    : m_loop(loop),
      m_transport(std::move(transport)),
      m_limits(limits),
      m_probe(std::move(probe)),
      m_last_received(loop.now()) {
  // libcurl is initialized here, so that a command that sends no request does not pay for starting
  // OpenSSL.
  [[maybe_unused]] static const CURLcode k_prepared = prepare_process();
  m_multi = curl_multi_init();
  curl_multi_setopt(m_multi, CURLMOPT_SOCKETFUNCTION, on_socket);
  curl_multi_setopt(m_multi, CURLMOPT_SOCKETDATA, this);
  curl_multi_setopt(m_multi, CURLMOPT_TIMERFUNCTION, on_timer);
  curl_multi_setopt(m_multi, CURLMOPT_TIMERDATA, this);
  curl_multi_setopt(m_multi, CURLMOPT_MAX_CONCURRENT_STREAMS, k_max_streams);
  curl_multi_setopt(m_multi, CURLMOPT_MAXCONNECTS, static_cast<long>(limits.in_flight));
}

ConnectionPool::~ConnectionPool() {
  curl_multi_cleanup(m_multi);
}

CancelHandle ConnectionPool::send(const Request& request, const Credential& credential,
                                  std::function<void(Outcome)> reply) {
  if (!m_watchdog) {
    m_watchdog = m_loop.after(m_limits.request, [this] { give_up(); });
  }
  return std::make_shared<Transfer>(shared_from_this(), request, credential, std::move(reply));
}

int ConnectionPool::on_socket(CURL* /*easy*/, curl_socket_t socket, int what, void* self,
                              void* /*context*/) {
  auto* pool = static_cast<ConnectionPool*>(self);
  if (what == CURL_POLL_REMOVE) {
    pool->m_sockets.erase(socket);
    return 0;
  }
  const auto events = static_cast<short>(((what & CURL_POLL_IN) != 0 ? POLLIN : 0) |
                                         ((what & CURL_POLL_OUT) != 0 ? POLLOUT : 0));
  pool->m_sockets[socket] = pool->m_loop.when_ready(socket, events, [pool, socket](short ready) {
    // libcurl learns of an error only by reading, so report an error as readable.
    pool->drive(socket, ((ready & ~POLLOUT) != 0 ? CURL_CSELECT_IN : 0) |
                            ((ready & POLLOUT) != 0 ? CURL_CSELECT_OUT : 0));
  });
  return 0;
}

int ConnectionPool::on_timer(CURLM* /*multi*/, long milliseconds, void* self) {
  auto* pool = static_cast<ConnectionPool*>(self);
  pool->m_timer = milliseconds < 0
                      ? nullptr
                      : pool->m_loop.after(std::chrono::milliseconds(milliseconds),
                                           [pool] { pool->drive(CURL_SOCKET_TIMEOUT, 0); });
  return 0;
}

void ConnectionPool::drive(curl_socket_t socket, int events) {
  int count = 0;
  curl_multi_socket_action(m_multi, socket, events, &count);
  while (const CURLMsg* message = curl_multi_info_read(m_multi, &count)) {
    Transfer& transfer = *m_transfers.at(message->easy_handle);
    Outcome outcome = transfer.outcome_of(message->data.result);
    if (!outcome && outcome.error().kind == Failure::Kind::no_connection) {
      // The server is unreachable rather than silent, so the pool can still be used.
      m_watchdog.reset();
      // Also fail the transfers that were waiting for this connection. Otherwise each would try to
      // connect in turn.
      for (const auto& [easy, other] : std::map(m_transfers)) {
        if (other != &transfer && !other->was_sent()) {
          other->finish(outcome);
        }
      }
    }
    transfer.finish(std::move(outcome));
  }
}

void ConnectionPool::on_request_started() {
  const bool was_idle = m_in_flight++ == 0 && m_loop.now() - m_last_received > k_idle_gap;
  m_burst_length = was_idle ? 1 : std::min(m_burst_length + 1, k_long_burst);
}

void ConnectionPool::on_bytes_received() {
  m_last_received = m_loop.now();
  m_watchdog.reset();
  read_again_soon();
  if (m_in_flight > 1 && m_burst_length == k_long_burst) {
    m_loop.delay_next_poll(k_batch_delay);
  }
}

/// Works around libcurl 7.88, which can leave one HTTP/2 stream's frames in its buffer, behind
/// those of another stream that has paused or ended. The socket is empty by then, so a watch would
/// stall until more data arrived. After any progress, libcurl is therefore told to read again,
/// until a read yields nothing.
void ConnectionPool::read_again_soon() {
  if (m_reread) {
    return;
  }
  m_reread = m_loop.after({}, [this] {
    m_reread.reset();
    std::vector<curl_socket_t> sockets;
    for (const auto& [socket, watching] : m_sockets) {
      sockets.push_back(socket);
    }
    for (const curl_socket_t socket : sockets) {
      drive(socket, CURL_CSELECT_IN);
    }
  });
}

void ConnectionPool::give_up() {
  m_unresponsive = true;
  while (!m_transfers.empty()) {
    m_transfers.begin()->second->finish(tl::unexpected(timed_out()));
  }
}

Failure ConnectionPool::timed_out() const {
  return {Failure::Kind::abandoned,
          {.cause = fmt::format("{} did not answer within {}", m_transport.describe(),
                                format_duration(m_limits.request)),
           .next = k_check_server,
           .reason = k_unreachable}};
}

}  // namespace kubeio::remote
