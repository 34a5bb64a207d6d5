#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "kubeio/base/error.hpp"
#include "kubeio/os/event_loop.hpp"

namespace kubeio {

struct Page {
  unsigned status = 200;
  std::string body;
};

/// By path.
using Pages = std::map<std::string, std::function<Page()>>;

/// The reason of the error for an address that something else listens on.
inline constexpr const char* k_address_in_use = "AddressInUse";

struct PageServer {
  std::string address;  ///< With the port that was chosen, if 0 was asked for.
  Pending serving;
};

/// Answers plain HTTP GETs with text, from the loop. The address is `HOST:PORT` or `[IPV6]:PORT`;
/// an empty host means every interface.
[[nodiscard]] Result<PageServer> serve_pages(EventLoop& loop, const std::string& address,
                                             Pages pages);

}  // namespace kubeio
