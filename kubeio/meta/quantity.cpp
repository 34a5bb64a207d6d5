#include "kubeio/meta/quantity.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <optional>

#include <fmt/core.h>

#include "kubeio/base/scan.hpp"

namespace kubeio {
namespace {

using Format = Quantity::Format;
using Milli = Quantity::Milli;

constexpr Milli k_max_milli = Milli{std::numeric_limits<std::int64_t>::max()} * 1000;
/// The suffixes for powers of 1000, starting at 10^-9.
constexpr std::array<std::string_view, 10> k_decimal_suffixes = {"n", "u", "m", "",  "k",
                                                                 "M", "G", "T", "P", "E"};
constexpr int k_least_exponent = -9;
constexpr int k_greatest_exponent = 18;
/// The suffixes for powers of 1024.
constexpr std::array<std::string_view, 7> k_binary_suffixes = {"",   "Ki", "Mi", "Gi",
                                                               "Ti", "Pi", "Ei"};

/// The factor that a suffix stands for.
struct Scale {
  Format format = Format::decimal;
  int power_of_10 = 0;
  int power_of_1024 = 0;
};

std::optional<Scale> scale_of(std::string_view suffix) {
  for (std::size_t i = 0; i < k_decimal_suffixes.size(); ++i) {
    if (suffix == k_decimal_suffixes[i]) {
      return Scale{.power_of_10 = k_least_exponent + 3 * static_cast<int>(i)};
    }
  }
  for (std::size_t i = 0; i < k_binary_suffixes.size(); ++i) {
    if (suffix == k_binary_suffixes[i]) {
      return Scale{.format = Format::binary, .power_of_1024 = static_cast<int>(i)};
    }
  }
  if (!suffix.starts_with('e') && !suffix.starts_with('E')) {
    return std::nullopt;
  }
  suffix.remove_prefix(1);
  const bool negative = take_sign(suffix) == "-";
  const auto exponent = parse_number<int>(suffix);
  if (!exponent || !is_made_of(suffix, k_digits)) {
    return std::nullopt;
  }
  return Scale{.format = Format::exponent, .power_of_10 = negative ? -*exponent : *exponent};
}

/// Works on the decimal digits, because a fraction may have more digits than any integer type
/// holds.
void multiply_by_1024(std::string& digits) {
  int carry = 0;
  for (auto digit = digits.rbegin(); digit != digits.rend(); ++digit) {
    carry += (*digit - '0') * 1024;
    *digit = static_cast<char>('0' + carry % 10);
    carry /= 10;
  }
  digits.insert(0, std::to_string(carry));
}

/// Returns `digits` times 10^exponent, rounded up and capped at `k_max_milli`.
Milli scaled(std::string_view digits, std::int64_t exponent) {
  const auto whole_size = std::max<std::int64_t>(std::ssize(digits) + exponent, 0);
  const auto whole = digits.substr(0, whole_size);
  Milli value = 0;
  for (const char digit : whole) {
    value = std::min(value * 10 + (digit - '0'), k_max_milli);
  }
  for (; exponent > 0 && value > 0 && value < k_max_milli; --exponent) {
    value *= 10;
  }
  const bool has_remainder = digits.find_first_not_of('0', whole.size()) != std::string_view::npos;
  return std::min(value + (has_remainder ? 1 : 0), k_max_milli);
}

std::string format_binary(Milli units) {
  std::size_t power = 0;
  for (; units % 1024 == 0 && power + 1 < k_binary_suffixes.size(); ++power) {
    units /= 1024;
  }
  return fmt::format("{}{}", units, k_binary_suffixes[power]);
}

}  // namespace

Quantity operator+(Quantity left, Quantity right) {
  return {.milli = left.milli + right.milli,
          .format = left.milli == 0 ? right.format : left.format};
}

Result<Quantity> parse_quantity(std::string_view text) {
  std::string_view rest = text;
  const bool negative = take_sign(rest) == "-";
  std::string digits(take_digits(rest));
  const auto fraction = take_fraction(rest);
  digits += fraction;
  const auto scale = scale_of(rest);
  if (digits.empty() || !scale) {
    return fail_usage(fmt::format(R"("{}" is not a quantity such as 2, 250m or 1.5Gi)", text));
  }
  for (int i = 0; i < scale->power_of_1024; ++i) {
    multiply_by_1024(digits);
  }
  const Milli milli = scaled(digits, std::int64_t{scale->power_of_10} + 3 - std::ssize(fraction));
  return Quantity{.milli = negative ? -milli : milli, .format = scale->format};
}

std::string format_quantity(Quantity quantity) {
  if (quantity.milli == 0) {
    return "0";
  }
  if (const Milli units = quantity.milli / 1000; quantity.format == Format::binary &&
                                                 quantity.milli % 1000 == 0 &&
                                                 (units >= 1024 || units <= -1024)) {
    return format_binary(units);
  }
  Milli mantissa = quantity.milli;
  int exponent = -3;
  for (; mantissa % 1000 == 0 && exponent < k_greatest_exponent; exponent += 3) {
    mantissa /= 1000;
  }
  if (quantity.format == Format::exponent && exponent != 0) {
    return fmt::format("{}e{}", mantissa, exponent);
  }
  return fmt::format("{}{}", mantissa, k_decimal_suffixes[(exponent - k_least_exponent) / 3]);
}

}  // namespace kubeio
