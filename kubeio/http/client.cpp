#include "kubeio/http/client.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "kubeio/http/connection_pool.hpp"
#include "kubeio/http/proxy_subresource.hpp"
#include "kubeio/http/status.hpp"

namespace kubeio::remote {
namespace {

constexpr int k_max_retries = 10;
constexpr int k_max_connection_retries = 3;
constexpr Duration k_connection_retry_delay = std::chrono::milliseconds(100);
constexpr std::size_t k_most_warnings_kept = 1000;

/// Masks the credential in an error response, because a gateway may quote the request's headers.
std::string without_secret(std::string text, const Credential& credential) {
  constexpr std::size_t k_shortest = 6;  // A shorter secret could also match ordinary words.
  const std::string& header = credential.authorization.reveal();
  const std::string secret = header.substr(header.find(' ') + 1);
  if (secret.size() >= k_shortest) {
    for (auto i = text.find(secret); i != std::string::npos; i = text.find(secret, i + 1)) {
      text.replace(i, secret.size(), secret.size(), '*');
    }
  }
  return text;
}

}  // namespace

/// One request, including its retries. The request still counts as in flight while it waits to
/// retry, so the load drops when a server sends `Retry-After`.
class Client::Call {
 public:
  Call(Client& client, Request request, Reply<std::string> reply)
      : m_client(client),
        m_id(++client.m_last_id),
        m_request(std::move(request)),
        m_reply(std::move(reply)) {
    m_request.path.insert(0, client.m_server.substr(client.sender().m_server.size()));
    if (m_request.is_stream()) {
      m_request.on_data = [this, on_data = m_request.on_data](const std::string& data) {
        if (!std::exchange(m_streaming, true)) {
          log("200");
        }
        on_data(data);
      };
      start(client.sender().m_streams);
      client.sender().schedule_heartbeat();
    } else {
      client.m_waiting.emplace(m_id, this);
      client.start_waiting_soon();
    }
  }
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call() { leave(); }

  /// Starts the request, and counts it in `running` until it ends.
  void start(std::size_t& running) {
    m_client.m_waiting.erase(m_id);
    m_running = &running;
    ++running;
    m_started = m_client.m_loop.now();
    authenticate();
  }

  void fail_soon(const Error& error) {
    leave();
    m_step = m_client.m_loop.after({}, [this, error] { finish(fail(error)); });
  }

 private:
  void authenticate() {
    m_step = m_client.sender().m_credentials.obtain([this](Result<Credential> credential) {
      if (!credential) {
        m_client.fail_waiting(credential.error());
        finish(fail(credential.error()));
        return;
      }
      m_credential = std::move(*credential);
      m_sent = m_client.m_loop.now();
      m_step = m_client.sender()
                   .pool_for(m_credential)
                   .send(m_request, m_credential, [this](Outcome outcome) {
                     if (outcome) {
                       on_response(std::move(*outcome));
                     } else {
                       on_failure(outcome.error());
                     }
                   });
    });
  }

  void on_response(Response response) {
    if (!m_streaming) {
      log(std::to_string(response.status));
    }
    m_client.update_clock_and_warn(m_request, response, m_sent);
    const int status = response.status;
    if (status >= 200 && status < 300) {
      if (m_request.etag) {
        *m_request.etag = response.body.empty() ? "" : response.etag;
      }
      finish(std::move(response.body));
    } else if (status == 304 && m_request.etag && !m_request.etag->empty()) {
      finish(std::string());
    } else if (status == 401 && !std::exchange(m_got_unauthorized, true) &&
               m_client.sender().m_credentials.invalidate(m_credential)) {
      authenticate();
    } else if ((status == 429 || status >= 500) && response.retry_after &&
               may_retry(*response.retry_after)) {
      retry(*response.retry_after);
    } else {
      finish(fail(error_of(status, without_secret(std::move(response.body), m_credential))));
    }
  }

  [[nodiscard]] Error error_of(int status, const std::string& body) const {
    const std::string& server = m_client.m_server;
    const std::string path = (m_client.sender().m_server + m_request.path).substr(server.size());
    const auto of_proxy = status == 404 ? not_found_by_proxy(body, server, path) : std::nullopt;
    return of_proxy ? *of_proxy : error_of_reply(status, body, server);
  }

  void on_failure(const Failure& failure) {
    log("failed: " + failure.error.cause);
    const Duration pause = m_retries * k_connection_retry_delay;
    if (failure.kind == Failure::Kind::connection_lost && m_request.method == "GET" &&
        m_retries < k_max_connection_retries && may_retry(pause)) {
      retry(pause);
      return;
    }
    if (failure.kind == Failure::Kind::no_connection) {
      m_client.fail_waiting(failure.error);
    }
    Error error = failure.error;
    // The pool names the gateway, but a reply that is late or too large is the proxied server's.
    const std::string& gateway = m_client.sender().m_server;
    if (const auto at = error.cause.find(gateway);
        failure.kind == Failure::Kind::abandoned && at != std::string::npos) {
      error.cause.replace(at, gateway.size(), m_client.m_server);
    }
    finish(fail(error));
  }

  [[nodiscard]] bool may_retry(Duration pause) const {
    return m_retries < k_max_retries &&
           m_client.m_loop.now() + pause < m_started + m_client.m_limits.request;
  }

  void retry(Duration pause) {
    ++m_retries;
    m_step = m_client.m_loop.after(pause, [this] { authenticate(); });
  }

  void log(const std::string& outcome) const {
    if (m_client.m_options.log) {
      m_client.m_options.log(fmt::format(
          "{} {}{} {} in {}ms", m_request.method, m_client.sender().m_server, m_request.path,
          outcome, (m_client.m_loop.now() - m_sent) / std::chrono::milliseconds(1)));
    }
  }

  void leave() {
    m_client.m_waiting.erase(m_id);
    if (m_running != nullptr) {
      --*std::exchange(m_running, nullptr);
      m_client.start_waiting_soon();
    }
  }

  void finish(Result<std::string> result) {
    leave();
    m_step.reset();
    std::exchange(m_reply, {})(std::move(result));
  }

  Client& m_client;
  std::uint64_t m_id;
  Request m_request;
  Reply<std::string> m_reply;
  std::size_t* m_running = nullptr;
  Credential m_credential;
  Time m_started;
  Time m_sent;
  int m_retries = 0;
  bool m_got_unauthorized = false;
  bool m_streaming = false;
  CancelHandle m_step;
};

Client::Client(EventLoop& loop, const Connection& connection, RemoteOptions options, Limits limits)
    : m_loop(loop),
      m_options(std::move(options)),
      m_limits(limits),
      m_transport(make_transport_config(connection, m_options)),
      m_server(m_transport ? m_transport->server.text() : ""),
      m_keeps_field_sets(connection.keeps_field_sets),
      m_credentials(loop, connection, m_options, limits.plugin) {}

CancelHandle Client::send(Result<Request> request, Reply<std::string> reply) {
  if (!m_transport || !request) {
    return m_loop.after({}, [error = m_transport ? request.error() : m_transport.error(),
                             reply = std::move(reply)] { reply(fail(error)); });
  }
  return std::make_shared<Call>(*this, std::move(*request), std::move(reply));
}

bool Client::send_through(std::shared_ptr<Client> gateway) {
  if (!gateway->m_transport || !m_server.starts_with(gateway->m_server + "/") ||
      !is_proxy_subresource(m_server)) {
    return false;
  }
  m_gateway = std::move(gateway);
  return true;
}

/// Starts queued requests from a timer. If they started immediately, a caller that cancels many
/// requests would start each one just before cancelling it.
void Client::start_waiting_soon() {
  if (m_starter || m_waiting.empty()) {
    return;
  }
  m_starter = m_loop.after({}, [this] {
    m_starter.reset();
    while (!m_waiting.empty() && m_in_flight < m_limits.in_flight) {
      m_waiting.begin()->second->start(m_in_flight);
    }
  });
}

/// Fails every queued request. They would all fail in the same way, but only a few at a time, and
/// each after the full timeout.
void Client::fail_waiting(const Error& error) {
  while (!m_waiting.empty()) {
    m_waiting.begin()->second->fail_soon(error);
  }
}

ConnectionPool& Client::pool_for(const Credential& credential) {
  if (!m_pool || m_pool->is_unresponsive() || m_pool_certificate != credential.certificate) {
    m_pool = std::make_shared<ConnectionPool>(m_loop, *m_transport, m_limits, [this] { probe(); });
    m_pool_certificate = credential.certificate;
  }
  return *m_pool;
}

void Client::update_clock_and_warn(const Request& request, const Response& response, Time sent) {
  if (response.date) {
    // The Date header has whole seconds, and was written at some moment between `sent` and now.
    // That bounds the clock offset, which is adjusted only as far as needed to lie within the
    // bounds.
    m_clock_offset = std::clamp<Duration>(m_clock_offset, *response.date - m_loop.now(),
                                          *response.date + std::chrono::seconds(1) - sent);
  }
  if (request.method == "GET" || !m_options.warn) {
    return;
  }
  if (m_warned.size() > k_most_warnings_kept) {
    m_warned.clear();
  }
  for (const std::string& header : response.warnings) {
    for (const std::string& text : parse_warnings(header)) {
      if (m_warned.insert(text).second) {
        m_options.warn(text);
      }
    }
  }
}

/// Detects dead connections. An idle stream looks the same as a dead connection, and libcurl sends
/// no HTTP/2 pings, so a small request is sent instead. If that request gets no answer, the pool
/// gives up and ends its streams.
void Client::schedule_heartbeat() {
  if (m_heartbeat || m_streams == 0) {
    return;
  }
  m_heartbeat = m_loop.after(m_limits.quiet, [this] {
    m_heartbeat.reset();
    if (m_streams > 0 && m_pool && m_loop.now() - m_pool->last_received() >= m_limits.quiet) {
      probe();
    }
    schedule_heartbeat();
  });
}

void Client::probe() {
  if (!m_probe) {
    m_probe = send(Request{.path = "/version"}, [this](const auto&) { m_probe.reset(); });
  }
}

}  // namespace kubeio::remote
