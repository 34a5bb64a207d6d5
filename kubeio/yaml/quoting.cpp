#include "kubeio/yaml/quoting.hpp"

#include <algorithm>
#include <cstdlib>

#include "kubeio/base/scan.hpp"
#include "kubeio/base/text.hpp"
#include "kubeio/yaml/yaml_scalar.hpp"

namespace kubeio {
namespace {

bool is_short_number(std::string_view text) {
  return !text.empty() && text.size() <= 2 && is_made_of(text, k_digits);
}

/// Whether the text is a date such as `2024-01-31`, with or without a time.
bool is_timestamp(std::string_view text) {
  const std::string_view date = text.substr(0, text.find_first_of("Tt "));
  const std::string_view time = text.substr(date.size());
  const auto parts = split(date, '-');
  return parts.size() == 3 && parts[0].size() == 4 && is_made_of(parts[0], k_digits) &&
         is_short_number(parts[1]) && is_short_number(parts[2]) &&
         (time.empty() || (std::count(time.begin(), time.end(), ':') >= 2 &&
                           is_made_of(time, "0123456789-+:. TtZ")));
}

/// Whether the text is a base-60 number such as `12:30` or `1:20:30.5`. The text must have no sign,
/// and must begin with a digit.
bool is_base_60(std::string_view text) {
  const auto dot = std::min(text.find('.'), text.size());
  const auto parts = split(text.substr(0, dot), ':');
  return parts.size() > 1 && is_made_of(parts[0], "0123456789_") &&
         is_made_of(text.substr(std::min(dot + 1, text.size())), "0123456789_") &&
         std::all_of(parts.begin() + 1, parts.end(), [](const std::string& part) {
           return is_short_number(part) && (part.size() == 1 || part[0] < '6');
         });
}

/// Whether the text is a number, however large. The text must have no sign, and must begin with a
/// digit or a dot.
bool is_any_number(std::string text) {
  std::erase(text, '_');
  if (text.starts_with("0x") || text.starts_with("0o") || text.starts_with("0b")) {
    const char* digits = text[1] == 'x' ? "0123456789abcdefABCDEF" : "01234567";
    return text.size() > 2 && is_made_of(text.substr(2), text[1] == 'b' ? "01" : digits);
  }
  char* end = nullptr;
  static_cast<void>(std::strtod(text.c_str(), &end));
  return is_made_of(text, "0123456789.eE+-") && *end == '\0';
}

}  // namespace

bool is_typed_without_quotes(std::string_view text) {
  const auto plain = read_plain_scalar(text);
  if (!plain || !plain->is_string() || text == "=" || text == "<<" || is_timestamp(text)) {
    return true;
  }
  const auto magnitude = without_sign(text);
  return magnitude.find_first_of(".0123456789") == 0 &&
         (is_any_number(std::string(magnitude)) || is_base_60(magnitude));
}

bool has_indicator(std::string_view text) {
  const bool starts_with_one =
      std::string_view("#,[]{}&*!|>'\"%@`").find(text.front()) != std::string_view::npos ||
      ((text.front() == '-' || text.front() == '?') && (text.size() == 1 || text[1] == ' '));
  return starts_with_one || text.starts_with("---") || text.starts_with("...") ||
         text.starts_with(' ') || text.ends_with(' ') || text.ends_with(':') ||
         text.find(": ") != std::string_view::npos || text.find(" #") != std::string_view::npos;
}

}  // namespace kubeio
