#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "kubeio/base/error.hpp"
#include "kubeio/base/sensitive.hpp"
#include "kubeio/os/event_loop.hpp"

// A small HTTP server for health checks, metrics and an admission webhook, which runs on the event
// loop.
namespace kubeio {

struct Page {
  unsigned status = 200;
  std::string body;
  const char* content_type = "text/plain; charset=utf-8";
};

/// The handler for each URL path.
using Pages = std::map<std::string, std::function<Page()>>;

/// The `Error::reason` when the address is already in use.
inline constexpr const char* k_address_in_use = "AddressInUse";

struct PageServer {
  std::string address;  ///< Includes the port that the kernel chose, if port 0 was requested.
  CancelHandle serving;
};

/// Serves text over plain HTTP, for GET and HEAD requests. `address` is `HOST:PORT` or
/// `[IPV6]:PORT`. An empty host means every interface.
[[nodiscard]] Result<PageServer> serve_pages(EventLoop& loop, const std::string& address,
                                             Pages pages);

struct ServerCertificate {
  std::string pem;
  Sensitive key;
};

struct Webhook {
  std::string path;
  ServerCertificate certificate;
  std::function<Page(const std::string& body)> answer;  ///< Must not throw.
};

/// Answers POST requests over HTTPS. `address` is as for `serve_pages`.
[[nodiscard]] Result<PageServer> serve_webhook(EventLoop& loop, const std::string& address,
                                               Webhook webhook);

/// The address from which this machine would connect to `host`, with an IPv6 address in brackets.
/// No packet is sent to the host.
[[nodiscard]] Result<std::string> local_address_towards(const std::string& host);

}  // namespace kubeio
