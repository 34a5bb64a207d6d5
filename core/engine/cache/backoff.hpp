#pragma once

#include <algorithm>

#include "core/api/aliases.hpp"

// The rules for retrying failed requests.
namespace core {

/// The exponential delay after `failures` consecutive failed attempts, capped at `most`.
[[nodiscard]] inline Duration backoff(int failures, Duration most) {
  return std::min<Duration>(10ms * (1 << std::min(failures, 16)), most);
}

/// Whether a rejected read should be retried once before the error is reported. An API server can
/// reject a request wrongly, for example while its RBAC cache lags, and a command may act
/// irreversibly on a failed read. Transient errors are excluded because the HTTP client retries
/// them.
[[nodiscard]] inline bool should_retry_once(const Error& error) {
  return error.status >= 400 && error.status != 404 && !kubeio::is_transient(error);
}

}  // namespace core
