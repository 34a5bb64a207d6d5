#pragma once

#include <string>
#include <utility>

#include <tl/expected.hpp>

#include "kubeio/base/hint.hpp"

// `Error` and `Result`, which functions return to report expected failures.
namespace kubeio {

/// What an error means for the caller. Each kind has its own exit code.
enum class ErrorKind {
  failed,
  usage,       ///< Wrong usage or unreadable input.
  refused,     ///< The command was refused for safety, and changed nothing.
  unfinished,  ///< The command timed out. Running it again resumes the work.
  interrupted,
};

struct Error {
  ErrorKind kind = ErrorKind::failed;
  std::string cluster;  ///< The affected cluster, if any: a member's name or "control plane".
  std::string object;   ///< The affected object or file, if any: "Secret default/web".
  std::string cause;    ///< What went wrong, in lower case and with no full stop.
  Hint next;            ///< What the user should run or check next, if anything.
  int status = 0;       ///< The HTTP status, or 0 where no server answered.
  std::string reason;   ///< The `reason` of a Kubernetes Status, or one of the constants below.
};

/// The server did not reply: the connection was refused, was lost or timed out.
inline constexpr const char* k_unreachable = "Unreachable";
/// The server's certificate did not verify.
inline constexpr const char* k_untrusted = "Untrusted";
/// The server answered 404 because it does not serve the API. This does not mean that the object is
/// absent.
inline constexpr const char* k_no_such_api = "NoSuchAPI";
/// The server answered 403 to a create request because the namespace is being deleted.
inline constexpr const char* k_namespace_terminating = "NamespaceTerminating";

template <class T = void>
using Result = tl::expected<T, Error>;

[[nodiscard]] inline tl::unexpected<Error> fail(Error error) {
  return tl::unexpected<Error>(std::move(error));
}

[[nodiscard]] inline Error usage_error(std::string cause, Hint next = {}) {
  return {.kind = ErrorKind::usage, .cause = std::move(cause), .next = std::move(next)};
}

[[nodiscard]] inline tl::unexpected<Error> fail_usage(std::string cause, Hint next = {}) {
  return fail(usage_error(std::move(cause), std::move(next)));
}

/// Whether the same request may succeed later without anyone fixing anything.
[[nodiscard]] inline bool is_transient(const Error& error) {
  return error.reason == k_unreachable || error.status == 429 || error.status >= 500;
}

/// Whether authentication or authorization failed.
[[nodiscard]] inline bool is_denied(const Error& error) {
  return error.status == 401 || (error.status == 403 && error.reason != k_namespace_terminating);
}

}  // namespace kubeio
