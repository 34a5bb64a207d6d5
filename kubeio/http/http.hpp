#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "kubeio/base/sensitive.hpp"
#include "kubeio/base/time.hpp"

// What the layers of the HTTP client hand to each other.
namespace kubeio::remote {

struct Request {
  std::string method = "GET";
  std::string path;  ///< With its query, already encoded.
  std::string accept = "application/json";
  std::string content_type = "application/json";
  std::string body;
  /// Makes it conditional, unless the tag is empty. If the server's tag is still this one, the
  /// reply is a success with no body. Otherwise a success puts the new tag here.
  std::shared_ptr<std::string> etag;
  /// Makes it a stream: gets the body of a 200 piece by piece, starting as soon as the headers are
  /// in. However such a body ends, the reply is then a success.
  std::function<void(const std::string&)> on_data;

  [[nodiscard]] bool is_stream() const { return static_cast<bool>(on_data); }
};

struct Response {
  int status = 0;
  std::string body;
  std::string etag;
  std::optional<Time> date;
  std::optional<Duration> retry_after;
  std::vector<std::string> warnings;  ///< The `Warning` headers as they came.
};

/// Who we are to the server.
struct Credential {
  Sensitive authorization;  ///< The header's value, if there is one.
  std::string certificate;
  Sensitive key;

  bool operator==(const Credential&) const = default;
};

/// From a plugin or an issuer.
struct IssuedCredential {
  Credential credential;
  std::optional<Time> expires;
};

/// The reason of the error for a reply beyond `Limits::reply_bytes`.
inline constexpr const char* k_reply_too_large = "ReplyTooLarge";

struct Limits {
  Duration connect = std::chrono::seconds(10);  ///< With the TLS handshake.
  Duration request = std::chrono::seconds(32);  ///< For a stream, until its headers.
  Duration stream = std::chrono::minutes(10);
  /// How long open streams may say nothing before we check that the connection lives.
  Duration quiet = std::chrono::seconds(15);
  Duration plugin = std::chrono::minutes(5);  ///< It may wait for a login in a browser.
  std::size_t in_flight = 32;                 ///< Streams are not counted.
  std::size_t reply_bytes = std::size_t{256} << 20U;
};

}  // namespace kubeio::remote
