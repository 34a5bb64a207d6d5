#pragma once

#include <string>
#include <utility>

#include <tl/expected.hpp>

#include "kubeio/base/hint.hpp"

namespace kubeio {

/// What an error means for the caller. Each kind has its own exit code.
enum class ErrorKind {
  failed,
  usage,       ///< Wrong usage or unreadable input.
  refused,     ///< Refused for safety, with nothing changed.
  unfinished,  ///< Out of time. Running the command again goes on from here.
  interrupted,
};

struct Error {
  ErrorKind kind = ErrorKind::failed;
  std::string cluster;  ///< Whom it concerns, if anyone: a member's name or "control plane".
  std::string object;   ///< What it concerns, if anything: "Secret default/web", or a file.
  std::string cause;    ///< Lower case, with no full stop.
  Hint next;            ///< What to run or check, if anything.
  int status = 0;       ///< The HTTP status, or 0 where no server answered.
  std::string reason;   ///< The `reason` of a Kubernetes Status, or one of the constants below.
};

/// No reply: the connection was refused, was cut or timed out.
inline constexpr const char* k_unreachable = "Unreachable";
/// The server's certificate did not verify.
inline constexpr const char* k_untrusted = "Untrusted";
/// A 404 for the API itself, which says nothing about any object.
inline constexpr const char* k_no_such_api = "NoSuchAPI";
/// The 403 for a creation in a namespace that is being deleted.
inline constexpr const char* k_namespace_terminating = "NamespaceTerminating";

template <class T = void>
using Result = tl::expected<T, Error>;

[[nodiscard]] inline tl::unexpected<Error> fail(Error error) {
  return tl::unexpected<Error>(std::move(error));
}

/// Whether the same request may succeed later with nothing mended.
[[nodiscard]] inline bool is_transient(const Error& error) {
  return error.reason == k_unreachable || error.status == 429 || error.status >= 500;
}

/// Whether the server refused the credentials, or what they may do.
[[nodiscard]] inline bool is_denied(const Error& error) {
  return error.status == 401 || (error.status == 403 && error.reason != k_namespace_terminating);
}

}  // namespace kubeio
