#pragma once

#include <string>
#include <vector>

#include "kubeio/base/error.hpp"
#include "kubeio/http/options.hpp"
#include "kubeio/http/url.hpp"
#include "kubeio/meta/connection.hpp"

// The TLS, proxy and header settings for one server, like client-go's `transport.Config`.
namespace kubeio::remote {

/// The settings that are the same for every request to a server, validated and ready for libcurl.
struct TransportConfig {
  Url server;
  /// The server's URL with `tls-server-name`, if set, as its host. The certificate is verified
  /// against this host.
  Url verified;
  std::string ca;
  /// This field and the next come from SSL_CERT_FILE and SSL_CERT_DIR, which Go honours too.
  std::string system_ca_file;
  std::string system_ca_directory;
  bool insecure = false;
  bool compress = true;
  std::string proxy;  ///< May hold a password.
  std::vector<std::string> proxy_headers;
  std::vector<std::string> headers;

  /// Names the server and any proxy for messages, without user or password.
  [[nodiscard]] std::string describe() const;
};

[[nodiscard]] Result<TransportConfig> make_transport_config(const Connection& connection,
                                                            const RemoteOptions& options);

/// Whether the text is safe in an HTTP header. It must have no control character, such as a line
/// break that would start another header.
[[nodiscard]] bool fits_in_header(std::string_view text);

}  // namespace kubeio::remote
