#include "kubeio/base/time.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <ctime>

#include <fmt/chrono.h>

#include "kubeio/base/scan.hpp"

namespace kubeio {
namespace {

using namespace std::chrono_literals;

long double decimal(std::string_view whole, std::string_view fraction) {
  long double value = 0;
  for (const char digit : whole) {
    value = value * 10 + (digit - '0');
  }
  long double scale = 1;
  for (const char digit : fraction) {
    scale /= 10;
    value += scale * (digit - '0');
  }
  return value;
}

std::optional<Duration> unit_named(std::string_view name) {
  constexpr std::array<std::pair<std::string_view, Duration>, 8> k_units = {{{"ns", 1ns},
                                                                             {"us", 1us},
                                                                             {"µs", 1us},
                                                                             {"μs", 1us},
                                                                             {"ms", 1ms},
                                                                             {"s", 1s},
                                                                             {"m", 1min},
                                                                             {"h", 1h}}};
  for (const auto& [unit_name, unit] : k_units) {
    if (unit_name == name) {
      return unit;
    }
  }
  return std::nullopt;
}

/// Formats `count` / 10^digits as a decimal number with no trailing zeros.
std::string scaled(std::uint64_t count, int digits) {
  std::string text = fmt::format("{:0{}}", count, digits + 1);
  text.insert(text.size() - digits, ".");
  text.erase(text.find_last_not_of('0') + 1);
  if (text.ends_with('.')) {
    text.pop_back();
  }
  return text;
}

/// Whether `text` matches `shape`, in which each `0` stands for any digit.
bool has_shape(std::string_view text, std::string_view shape) {
  return std::equal(text.begin(), text.end(), shape.begin(), shape.end(), [](char c, char wanted) {
    return wanted == '0' ? c >= '0' && c <= '9' : c == wanted;
  });
}

std::string format_seconds(Time time) {
  const std::time_t seconds =
      std::chrono::floor<std::chrono::seconds>(time).time_since_epoch().count();
  return fmt::format("{:%Y-%m-%dT%H:%M:%S}", fmt::gmtime(seconds));
}

}  // namespace

Result<Duration> parse_duration(std::string_view text) {
  const auto invalid =
      fail_usage(fmt::format(R"("{}" is not a duration such as 90s, 5m or 1h30m)", text));
  const bool negative = take_sign(text) == "-";
  if (text == "0") {
    return Duration::zero();
  }
  long double total = 0;
  do {
    const auto whole = take_digits(text);
    const auto fraction = take_fraction(text);
    const auto unit = unit_named(take_prefix(text, text.find_first_of("0123456789.")));
    if ((whole.empty() && fraction.empty()) || !unit) {
      return invalid;
    }
    total += decimal(whole, fraction) * static_cast<long double>(unit->count());
  } while (!text.empty());
  // The limit is a century, so that adding a duration to the current time cannot overflow.
  if (total > static_cast<long double>(Duration(std::chrono::years(100)).count())) {
    return fail_usage("a duration may be 100 years at the most");
  }
  return Duration(std::llround(negative ? -total : total));
}

std::string format_duration(Duration duration) {
  if (duration < 0s) {
    return "-" + format_duration(-std::max(duration, -Duration::max()));
  }
  if (duration == 0s) {
    return "0s";
  }
  if (duration < 1us) {
    return scaled(duration.count(), 0) + "ns";
  }
  if (duration < 1s) {
    return duration < 1ms ? scaled(duration.count(), 3) + "µs" : scaled(duration.count(), 6) + "ms";
  }
  return (duration >= 1h ? fmt::format("{}h", duration / 1h) : "") +
         (duration >= 1min ? fmt::format("{}m", duration % 1h / 1min) : "") +
         scaled((duration % 1min).count(), 9) + "s";
}

std::optional<Time> parse_time(std::string_view text) {
  constexpr std::string_view k_shape = "0000-00-00T00:00:00";
  const std::string local(text.substr(0, k_shape.size()));
  text.remove_prefix(local.size());
  const bool has_point = text.starts_with('.');
  const auto fraction = take_fraction(text);
  // strptime alone would accept spaces and missing digits.
  if (!has_shape(local, k_shape) || (has_point && fraction.empty()) ||
      !(text == "Z" || has_shape(text, "+00:00") || has_shape(text, "-00:00"))) {
    return std::nullopt;
  }
  std::tm parts{};
  std::tm zone{};
  if (strptime(local.c_str(), "%Y-%m-%dT%H:%M:%S", &parts) == nullptr ||
      strptime(std::string(text).c_str(), "%z", &zone) == nullptr) {
    return std::nullopt;
  }
  const int day = parts.tm_mday;
  const std::time_t local_seconds = timegm(&parts);
  // The month has no such day, and timegm has rolled over into the next month.
  if (parts.tm_mday != day) {
    return std::nullopt;
  }
  // A 64-bit count of nanoseconds covers only the years 1678 to 2262. Distant times, such as the
  // year 9999 for "never", are clamped so that they still compare correctly with nearer times.
  constexpr std::time_t k_limit = 5'000'000'000;
  const auto seconds = std::clamp<std::time_t>(local_seconds - zone.tm_gmtoff, -k_limit, k_limit);
  return Time(std::chrono::seconds(seconds)) + Duration(std::llround(decimal("", fraction) * 1e9L));
}

std::string format_time(Time time) {
  return format_seconds(time) + "Z";
}

std::string format_micro_time(Time time) {
  const auto fraction = time - std::chrono::floor<std::chrono::seconds>(time);
  return fmt::format("{}.{:06}Z", format_seconds(time), fraction / 1us);
}

}  // namespace kubeio
