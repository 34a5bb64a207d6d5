#pragma once

#include <string>
#include <vector>

#include "kubeio/http/http.hpp"
#include "kubeio/http/options.hpp"
#include "kubeio/http/url.hpp"
#include "kubeio/meta/api.hpp"
#include "kubeio/meta/connection.hpp"
#include "kubeio/os/event_loop.hpp"

namespace kubeio::remote {

/// All that is the same for every request to a server, checked and ready for libcurl.
struct Route {
  Url server;
  Url verified;  ///< The server, under the name that its certificate must have.
  std::string ca;
  std::string system_ca_file;  ///< SSL_CERT_FILE and SSL_CERT_DIR, which Go honours too.
  std::string system_ca_directory;
  bool insecure = false;
  bool compress = true;
  std::string proxy;  ///< May hold a password.
  std::vector<std::string> proxy_headers;
  std::vector<std::string> headers;

  /// For messages: the server and any proxy, without user or password.
  [[nodiscard]] std::string describe() const;
};

[[nodiscard]] Result<Route> make_route(const Connection& connection, const RemoteOptions& options);

/// Whether the text cannot end a header and start another.
[[nodiscard]] bool fits_in_header(std::string_view text);

}  // namespace kubeio::remote
