#pragma once

#include <charconv>
#include <cstddef>
#include <optional>
#include <string_view>

// Small steps that the parsers share. A `take_` function removes a prefix from the text, and
// returns that prefix.
namespace kubeio {

inline constexpr std::string_view k_digits = "0123456789";

[[nodiscard]] inline bool is_made_of(std::string_view text, std::string_view alphabet) {
  return text.find_first_not_of(alphabet) == std::string_view::npos;
}

/// Takes the whole text if it is shorter than `count`.
inline std::string_view take_prefix(std::string_view& text, std::size_t count) {
  const auto taken = text.substr(0, count);
  text.remove_prefix(taken.size());
  return taken;
}

inline std::string_view take_digits(std::string_view& text) {
  return take_prefix(text, text.find_first_not_of(k_digits));
}

/// Takes a `+` or a `-`, if the text starts with one.
inline std::string_view take_sign(std::string_view& text) {
  return take_prefix(text, text.starts_with('-') || text.starts_with('+') ? 1 : 0);
}

/// Takes a decimal point and the digits after it, if any, and returns only the digits.
inline std::string_view take_fraction(std::string_view& text) {
  if (!text.starts_with('.')) {
    return {};
  }
  text.remove_prefix(1);
  return take_digits(text);
}

[[nodiscard]] inline std::string_view without_sign(std::string_view text) {
  take_sign(text);
  return text;
}

/// Returns nullopt unless the whole text is a number that fits the type. An integer's base may be
/// given.
template <class Number, class... Base>
[[nodiscard]] std::optional<Number> parse_number(std::string_view text, Base... base) {
  Number number{};
  const char* end = text.data() + text.size();
  const auto parsed = std::from_chars(text.data(), end, number, base...);
  return parsed.ec == std::errc() && parsed.ptr == end ? std::optional(number) : std::nullopt;
}

}  // namespace kubeio
