#include "kubeio/os/http_server.hpp"

#include <array>
#include <cerrno>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>

#include <fmt/core.h>
#include <microhttpd.h>
#include <netdb.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "kubeio/base/scan.hpp"
#include "kubeio/base/text.hpp"
#include "kubeio/os/posix.hpp"

namespace kubeio {
namespace {

constexpr unsigned k_max_connections = 64;
constexpr unsigned k_idle_seconds = 10;
/// The API server closes an idle connection after 90 s. If the webhook closed first, a request
/// could be lost.
constexpr unsigned k_webhook_idle_seconds = 120;
/// An AdmissionReview has two objects, each of at most 3 MiB.
constexpr std::size_t k_max_body_size = 8 << 20;
constexpr std::size_t k_max_ignored_size = 4096;

using Addresses = std::unique_ptr<addrinfo, void (*)(addrinfo*)>;
using Handler =
    std::function<Page(std::string_view method, const char* path, const std::string& body)>;

Result<Addresses> resolve(const std::string& host, const std::string& port) {
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int status = getaddrinfo(host.c_str(), port.c_str(), &hints, &found); status != 0) {
    return fail_usage(lower_case(gai_strerror(status)));
  }
  return Addresses(found, freeaddrinfo);
}

/// Returns a listening socket, or -1 with `errno` set.
int listen_at(const addrinfo& address) {
  const int fd = socket(address.ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  const int on = 1;
  const int off = 0;
  if (fd < 0) {
    return -1;
  }
  setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  if (address.ai_family == AF_INET6) {
    setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof off);
  }
  if (bind(fd, address.ai_addr, address.ai_addrlen) != 0 || listen(fd, SOMAXCONN) != 0) {
    const int cause = errno;
    close(fd);
    errno = cause;
    return -1;
  }
  return fd;
}

Result<int> listen_at(const std::string& host, const std::string& port) {
  const auto addresses = resolve(host, port);
  if (!addresses) {
    return fail(addresses.error());
  }
  const int fd = listen_at(**addresses);
  if (fd < 0) {
    const int cause = errno;
    return fail(
        {.cause = describe_errno(cause), .reason = cause == EADDRINUSE ? k_address_in_use : ""});
  }
  return fd;
}

/// The host and the port to which the socket is bound.
std::pair<std::string, std::string> address_of(int fd) {
  sockaddr_storage bound{};
  socklen_t size = sizeof bound;
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  auto* address = reinterpret_cast<sockaddr*>(&bound);
  getsockname(fd, address, &size);
  getnameinfo(address, size, host.data(), host.size(), port.data(), port.size(),
              NI_NUMERICHOST | NI_NUMERICSERV);
  return {host.data(), port.data()};
}

class HttpServer {
 public:
  /// With a certificate, the server speaks HTTPS.
  HttpServer(EventLoop& loop, Handler handler,
             std::optional<ServerCertificate> certificate = std::nullopt)
      : m_loop(loop), m_handler(std::move(handler)), m_certificate(std::move(certificate)) {}
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;

  ~HttpServer() {
    m_ready.reset();
    if (m_daemon != nullptr) {
      MHD_stop_daemon(m_daemon);
    }
  }

  /// Takes ownership of the listening socket.
  bool start(int fd) {
    std::array<MHD_OptionItem, 3> tls{};  // The last item is `MHD_OPTION_END`.
    if (m_certificate) {
      m_key = m_certificate->key.reveal();
      tls[0] = {MHD_OPTION_HTTPS_MEM_CERT, 0, m_certificate->pem.data()};
      tls[1] = {MHD_OPTION_HTTPS_MEM_KEY, 0, m_key.data()};
    }
    m_daemon = MHD_start_daemon(
        MHD_USE_EPOLL | (m_certificate ? MHD_USE_TLS : MHD_NO_FLAG), 0, nullptr, nullptr, answer,
        this, MHD_OPTION_LISTEN_SOCKET, fd, MHD_OPTION_CONNECTION_LIMIT, k_max_connections,
        MHD_OPTION_CONNECTION_TIMEOUT, m_certificate ? k_webhook_idle_seconds : k_idle_seconds,
        MHD_OPTION_NOTIFY_COMPLETED, forget_body, this, MHD_OPTION_ARRAY, tls.data(),
        MHD_OPTION_END);
    if (m_daemon == nullptr) {
      return false;
    }
    m_ready = m_loop.when_ready(MHD_get_daemon_info(m_daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd,
                                POLLIN, [this](short /*events*/) { run(); });
    run();
    return true;
  }

 private:
  void run() {
    MHD_run(m_daemon);
    MHD_UNSIGNED_LONG_LONG delay = 0;
    m_timer = MHD_get_timeout(m_daemon, &delay) == MHD_YES
                  ? m_loop.after(std::chrono::milliseconds(delay), [this] { run(); })
                  : nullptr;
  }

  static void forget_body(void* self, MHD_Connection* connection, void** /*state*/,
                          MHD_RequestTerminationCode /*why*/) {
    static_cast<HttpServer*>(self)->m_bodies.erase(connection);
  }

  /// Is called once for the headers, once for each part of the body, and then once more.
  static MHD_Result answer(void* self, MHD_Connection* connection, const char* path,
                           const char* method, const char* /*version*/, const char* upload,
                           std::size_t* upload_size, void** /*state*/) {
    HttpServer& server = *static_cast<HttpServer*>(self);
    const auto [entry, is_new] = server.m_bodies.try_emplace(connection);
    std::string& body = entry->second;
    if (is_new) {
      return MHD_YES;
    }
    if (*upload_size > 0) {
      body.append(upload, std::exchange(*upload_size, 0));
      return body.size() <= (server.m_certificate ? k_max_body_size : k_max_ignored_size) ? MHD_YES
                                                                                          : MHD_NO;
    }
    Page page = server.m_handler(method, path, body);
    MHD_Response* response =
        MHD_create_response_from_buffer(page.body.size(), page.body.data(), MHD_RESPMEM_MUST_COPY);
    if (response == nullptr) {
      return MHD_NO;
    }
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, page.content_type);
    const MHD_Result queued = MHD_queue_response(connection, page.status, response);
    MHD_destroy_response(response);
    return queued;
  }

  EventLoop& m_loop;
  Handler m_handler;
  std::optional<ServerCertificate> m_certificate;
  std::string m_key;
  std::map<MHD_Connection*, std::string> m_bodies;  ///< Of the requests that are being received.
  MHD_Daemon* m_daemon = nullptr;
  CancelHandle m_ready;
  CancelHandle m_timer;
};

Result<PageServer> serve(const std::string& address, std::shared_ptr<HttpServer> daemon) {
  const auto colon = address.rfind(':');
  const std::string port = colon == std::string::npos ? "" : address.substr(colon + 1);
  if (!parse_number<std::uint16_t>(port)) {
    return fail_usage(fmt::format("\"{}\" is not of the form HOST:PORT", address));
  }
  const std::string host = address.substr(0, colon);
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  auto fd = listen_at(host.empty() ? "::" : bracketed ? host.substr(1, colon - 2) : host, port);
  if (!fd && host.empty() && fd.error().reason != k_address_in_use) {
    fd = listen_at("0.0.0.0", port);  // The host may not support IPv6.
  }
  if (!fd) {
    fd.error().cause = fmt::format("cannot listen on {}: {}", address, fd.error().cause);
    return fail(fd.error());
  }
  PageServer server{.address = host + ":" + address_of(*fd).second};
  if (!daemon->start(*fd)) {
    return fail({.cause = "cannot start an HTTP server on " + address});
  }
  server.serving = std::move(daemon);
  return server;
}

}  // namespace

Result<PageServer> serve_pages(EventLoop& loop, const std::string& address, Pages pages) {
  const auto handler = [pages = std::move(pages)](std::string_view method, const char* path,
                                                  const std::string& /*body*/) {
    if (method != "GET" && method != "HEAD") {
      return Page{MHD_HTTP_METHOD_NOT_ALLOWED, "only GET is served\n"};
    }
    const auto found = pages.find(path);
    return found != pages.end() ? found->second() : Page{MHD_HTTP_NOT_FOUND, "not found\n"};
  };
  return serve(address, std::make_shared<HttpServer>(loop, handler));
}

Result<PageServer> serve_webhook(EventLoop& loop, const std::string& address, Webhook webhook) {
  const auto handler = [served = webhook.path, answer = std::move(webhook.answer)](
                           std::string_view method, const char* path, const std::string& body) {
    return method == "POST" && path == served ? answer(body)
                                              : Page{MHD_HTTP_NOT_FOUND, "not found\n"};
  };
  return serve(address,
               std::make_shared<HttpServer>(loop, handler, std::move(webhook.certificate)));
}

Result<std::string> local_address_towards(const std::string& host) {
  const auto addresses = resolve(host, "443");
  if (!addresses) {
    return fail({.cause = fmt::format("cannot resolve {}: {}", host, addresses.error().cause)});
  }
  // `localhost` often resolves to an IPv6 address first, even where IPv6 is off.
  for (const addrinfo* one = addresses->get(); one != nullptr; one = one->ai_next) {
    const Descriptor route(socket(one->ai_family, SOCK_DGRAM | SOCK_CLOEXEC, 0));
    if (connect(route.fd, one->ai_addr, one->ai_addrlen) == 0) {
      const std::string local = address_of(route.fd).first;
      return one->ai_family == AF_INET6 ? "[" + local + "]" : local;
    }
  }
  return fail({.cause = "there is no route to " + host});
}

}  // namespace kubeio
