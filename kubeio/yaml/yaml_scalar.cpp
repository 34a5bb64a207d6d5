#include "kubeio/yaml/yaml_scalar.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <initializer_list>
#include <string>

#include "kubeio/base/scan.hpp"

namespace kubeio {
namespace {

bool is_one_of(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::find(words.begin(), words.end(), text) != words.end();
}

std::optional<std::uint64_t> read_magnitude(std::string_view text) {
  const auto prefix = text.substr(0, 2);
  if (is_one_of(prefix, {"0x", "0X"})) {
    return parse_number<std::uint64_t>(text.substr(2), 16);
  }
  if (is_one_of(prefix, {"0o", "0O"})) {
    return parse_number<std::uint64_t>(text.substr(2), 8);
  }
  if (is_one_of(prefix, {"0b", "0B"})) {
    return parse_number<std::uint64_t>(text.substr(2), 2);
  }
  return parse_number<std::uint64_t>(text, text.starts_with('0') ? 8 : 10);
}

std::optional<Json> read_number(std::string text) {
  if (text.find_first_of("+-.0123456789") != 0) {
    return std::nullopt;
  }
  std::erase(text, '_');
  const bool negative = text.starts_with('-');
  const auto digits = without_sign(text);
  if (digits.find_first_of(".0123456789") != 0) {
    return std::nullopt;
  }
  constexpr std::uint64_t k_int64_limit = std::uint64_t{1} << 63;
  if (const auto magnitude = read_magnitude(digits)) {
    if (!negative) {
      return Json(*magnitude);
    }
    if (*magnitude <= k_int64_limit) {
      return Json(static_cast<std::int64_t>(-*magnitude));
    }
  }
  const auto magnitude = parse_number<double>(digits);
  if (!magnitude) {
    return std::nullopt;
  }
  const double number = negative ? -*magnitude : *magnitude;
  // Go's tools convert YAML to JSON text, in which `1e3` and `2.0` become integers.
  if (std::trunc(number) == number && *magnitude < static_cast<double>(k_int64_limit)) {
    return Json(static_cast<std::int64_t>(number));
  }
  return Json(number);
}

}  // namespace

std::optional<Json> read_plain_scalar(std::string_view text) {
  if (is_one_of(text, {"", "~", "null", "Null", "NULL"})) {
    return Json();
  }
  if (is_one_of(text, {"y", "Y", "yes", "Yes", "YES", "on", "On", "ON", "true", "True", "TRUE"})) {
    return Json(true);
  }
  if (is_one_of(text,
                {"n", "N", "no", "No", "NO", "off", "Off", "OFF", "false", "False", "FALSE"})) {
    return Json(false);
  }
  if (is_one_of(without_sign(text), {".inf", ".Inf", ".INF"}) ||
      is_one_of(text, {".nan", ".NaN", ".NAN"})) {
    return std::nullopt;
  }
  return read_number(std::string(text)).value_or(Json(text));
}

}  // namespace kubeio
