#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "kubeio/base/error.hpp"

// Durations and timestamps, parsed and formatted as Go and Kubernetes do.
namespace kubeio {

using Duration = std::chrono::nanoseconds;
using Time = std::chrono::time_point<std::chrono::system_clock, Duration>;

/// Parses Go's syntax: `90s`, `1h30m`, `1.5s`, `-1s`, `0`. Any other number without a unit is a
/// usage error, and so is the unit `d`.
[[nodiscard]] Result<Duration> parse_duration(std::string_view text);
/// Formats a duration as Go does: `1m0s`, `500ms`.
[[nodiscard]] std::string format_duration(Duration duration);

/// Parses RFC 3339, with any UTC offset and any fraction of a second.
[[nodiscard]] std::optional<Time> parse_time(std::string_view text);
/// Formats RFC 3339 in UTC, in whole seconds.
[[nodiscard]] std::string format_time(Time time);
/// Formats a `metav1.MicroTime`, with the six decimal places that a Lease requires.
[[nodiscard]] std::string format_micro_time(Time time);

}  // namespace kubeio
