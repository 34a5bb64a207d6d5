#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "kubeio/base/error.hpp"
#include "kubeio/os/event_loop.hpp"

// A small HTTP server for health checks and metrics, which runs on the event loop.
namespace kubeio {

struct Page {
  unsigned status = 200;
  std::string body;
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

}  // namespace kubeio
