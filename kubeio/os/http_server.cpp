#include "kubeio/os/http_server.hpp"

#include <array>
#include <cerrno>
#include <cstdint>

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
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int status = getaddrinfo(host.c_str(), port.c_str(), &hints, &found); status != 0) {
    return fail_usage(lower_case(gai_strerror(status)));
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> addresses(found, freeaddrinfo);
  const int fd = listen_at(*addresses);
  if (fd < 0) {
    const int cause = errno;
    return fail(
        {.cause = describe_errno(cause), .reason = cause == EADDRINUSE ? k_address_in_use : ""});
  }
  return fd;
}

std::string port_of(int fd) {
  sockaddr_storage bound{};
  socklen_t size = sizeof bound;
  std::array<char, NI_MAXSERV> port{};
  auto* address = reinterpret_cast<sockaddr*>(&bound);
  getsockname(fd, address, &size);
  getnameinfo(address, size, nullptr, 0, port.data(), port.size(), NI_NUMERICSERV);
  return port.data();
}

class HttpServer {
 public:
  HttpServer(EventLoop& loop, Pages pages) : m_loop(loop), m_pages(std::move(pages)) {}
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
    m_daemon =
        MHD_start_daemon(MHD_USE_EPOLL, 0, nullptr, nullptr, answer, this, MHD_OPTION_LISTEN_SOCKET,
                         fd, MHD_OPTION_CONNECTION_LIMIT, k_max_connections,
                         MHD_OPTION_CONNECTION_TIMEOUT, k_idle_seconds, MHD_OPTION_END);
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

  static MHD_Result answer(void* self, MHD_Connection* connection, const char* path,
                           const char* method, const char* /*version*/, const char* /*upload*/,
                           std::size_t* /*upload_size*/, void** /*state*/) {
    const Pages& pages = static_cast<HttpServer*>(self)->m_pages;
    Page page{MHD_HTTP_NOT_FOUND, "not found\n"};
    if (!contains({"GET", "HEAD"}, method)) {
      page = {MHD_HTTP_METHOD_NOT_ALLOWED, "only GET is served\n"};
    } else if (const auto found = pages.find(path); found != pages.end()) {
      page = found->second();
    }
    MHD_Response* response =
        MHD_create_response_from_buffer(page.body.size(), page.body.data(), MHD_RESPMEM_MUST_COPY);
    if (response == nullptr) {
      return MHD_NO;
    }
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, "text/plain; charset=utf-8");
    const MHD_Result queued = MHD_queue_response(connection, page.status, response);
    MHD_destroy_response(response);
    return queued;
  }

  EventLoop& m_loop;
  Pages m_pages;
  MHD_Daemon* m_daemon = nullptr;
  CancelHandle m_ready;
  CancelHandle m_timer;
};

}  // namespace

Result<PageServer> serve_pages(EventLoop& loop, const std::string& address, Pages pages) {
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
  PageServer server{.address = host + ":" + port_of(*fd)};
  auto daemon = std::make_shared<HttpServer>(loop, std::move(pages));
  if (!daemon->start(*fd)) {
    return fail({.cause = "cannot start an HTTP server on " + address});
  }
  server.serving = std::move(daemon);
  return server;
}

}  // namespace kubeio
