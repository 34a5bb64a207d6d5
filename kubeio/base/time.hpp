#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "kubeio/base/error.hpp"

namespace kubeio {

using Duration = std::chrono::nanoseconds;
using Time = std::chrono::time_point<std::chrono::system_clock, Duration>;

/// Go's syntax: `90s`, `1h30m`, `1.5s`, `-1s`, `0`. A bare number and `d` are usage errors.
[[nodiscard]] Result<Duration> parse_duration(std::string_view text);
/// As Go prints it: `1m0s`, `500ms`.
[[nodiscard]] std::string format_duration(Duration duration);

/// RFC 3339, with any offset and fraction.
[[nodiscard]] std::optional<Time> parse_time(std::string_view text);
/// RFC 3339 in UTC, to the second.
[[nodiscard]] std::string format_time(Time time);
/// With the six fraction digits that a Lease requires.
[[nodiscard]] std::string format_micro_time(Time time);

}  // namespace kubeio
