#pragma once

#include <optional>
#include <string>
#include <string_view>

// Parses URLs and percent-encodes text, using libcurl.
namespace kubeio::remote {

/// The parts of a server's or a proxy's URL, without any user and password.
struct Url {
  std::string scheme;
  std::string host;  ///< An IPv6 address is in brackets.
  std::string port;  ///< Empty means the scheme's default port.
  std::string path;  ///< Without a trailing slash.

  /// `host`, or `host:port`.
  [[nodiscard]] std::string authority() const;
  [[nodiscard]] std::string port_or_default() const;
  [[nodiscard]] std::string text() const { return scheme + "://" + authority() + path; }
};

/// Returns nullopt unless the text is a URL with a scheme and a host.
[[nodiscard]] std::optional<Url> parse_url(const std::string& text);

/// Encodes every character except letters, digits and `-._~`.
[[nodiscard]] std::string percent_encode(std::string_view text);

}  // namespace kubeio::remote
