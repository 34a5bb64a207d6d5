#pragma once

#include <algorithm>

#include "core/api/aliases.hpp"

namespace core {

/// How long to wait after `failures` attempts in a row have come to nothing.
[[nodiscard]] inline Duration backoff(int failures, Duration most) {
  return std::min<Duration>(10ms * (1 << std::min(failures, 16)), most);
}

/// A server can refuse by mistake, as when its cache of roles lags. What a command decides on a
/// read that has failed may be final, so a first refusal does not count. The client repeats the
/// rest.
[[nodiscard]] inline bool deserves_second_asking(const Error& error) {
  return error.status >= 400 && error.status != 404 && !kubeio::is_transient(error);
}

}  // namespace core
