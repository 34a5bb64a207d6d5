#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "kubeio/base/sensitive.hpp"
#include "kubeio/base/time.hpp"

// The types that the layers of the HTTP client share: requests, responses, credentials and limits.
namespace kubeio::remote {

struct Request {
  std::string method = "GET";
  std::string path;  ///< Includes the query string, already percent-encoded.
  std::string accept = "application/json";
  std::string content_type = "application/json";
  std::string body;
  /// If this holds a non-empty ETag, the request is conditional, and a 304 is reported as a success
  /// with an empty body. Any other success stores the response's ETag here.
  std::shared_ptr<std::string> etag;
  /// Setting this makes the request a stream. The callback receives the body of a 200 in chunks,
  /// and is first called as soon as the headers arrive. After that the request counts as a success,
  /// however the body ends.
  std::function<void(const std::string&)> on_data;

  [[nodiscard]] bool is_stream() const { return static_cast<bool>(on_data); }
};

struct Response {
  int status = 0;
  std::string body;
  std::string etag;
  std::optional<Time> date;
  std::optional<Duration> retry_after;
  std::vector<std::string> warnings;  ///< The `Warning` headers, unparsed.
};

/// The credentials that one request is sent with.
struct Credential {
  Sensitive authorization;  ///< The value of the Authorization header, if there is one.
  std::string certificate;
  Sensitive key;

  bool operator==(const Credential&) const = default;
};

/// A credential from an exec plugin or an OIDC issuer.
struct IssuedCredential {
  Credential credential;
  std::optional<Time> expires;
};

/// The `Error::reason` for a reply that is larger than `Limits::reply_bytes`.
inline constexpr const char* k_reply_too_large = "ReplyTooLarge";

struct Limits {
  Duration connect = std::chrono::seconds(10);  ///< Includes the TLS handshake.
  /// For a stream, this limits only the wait for the headers.
  Duration request = std::chrono::seconds(32);
  Duration stream = std::chrono::minutes(10);
  /// How long all open streams may be silent before the client checks that the connection is alive.
  Duration quiet = std::chrono::seconds(15);
  /// The timeout for an exec plugin, which may wait for the user to log in with a browser.
  Duration plugin = std::chrono::minutes(5);
  /// The maximum number of concurrent requests, not counting streams.
  std::size_t in_flight = 32;
  std::size_t reply_bytes = std::size_t{256} << 20U;
};

}  // namespace kubeio::remote
