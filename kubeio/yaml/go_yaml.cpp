#include "kubeio/yaml/go_yaml.hpp"

#include <algorithm>
#include <bit>
#include <cctype>
#include <cmath>
#include <cstdlib>
#include <string_view>
#include <tuple>
#include <vector>

#include <fmt/core.h>

#include "kubeio/base/scan.hpp"
#include "kubeio/yaml/quoting.hpp"
#include "kubeio/yaml/verbatim.hpp"
#include "kubeio/yaml/yaml_scalar.hpp"

namespace kubeio {
namespace {

constexpr std::size_t k_width = 80;
constexpr std::size_t k_indent = 2;
constexpr std::size_t k_longest_simple_key = 128;
constexpr auto k_none = std::string_view::npos;

std::string_view without_mark(std::string_view text) {
  return text.substr(text.starts_with(k_plain_mark) ? 1 : 0);
}

/// The Go library's order of keys: letters sort after all other characters, and runs of digits
/// compare as numbers.
bool sorts_before(const std::string& first_key, const std::string& second_key) {
  const std::string_view a = without_mark(first_key);
  const std::string_view b = without_mark(second_key);
  const auto [left, right] = std::mismatch(a.begin(), a.end(), b.begin(), b.end());
  if (left == a.end() || right == b.end()) {
    return a.size() < b.size();
  }
  // If the common prefix ends inside a number, the zeros that follow are not leading zeros.
  const std::string_view shared = a.substr(0, static_cast<std::size_t>(left - a.begin()));
  const bool is_in_number =
      shared.find_first_of("123456789", shared.find_last_not_of(k_digits) + 1) != k_none;
  const auto rank = [&](std::string_view rest) {
    const auto first = static_cast<unsigned char>(rest.front());
    const std::string digits(rest.substr(0, rest.find_first_not_of(k_digits)));
    return std::tuple(std::isalpha(first) != 0 || first > 0x7f,
                      std::strtoull(((is_in_number ? "1" : "") + digits).c_str(), nullptr, 10),
                      digits.size(), first);
  };
  return rank(a.substr(shared.size())) < rank(b.substr(shared.size()));
}

std::string format_as_go(double number) {
  if (std::trunc(number) == number && std::abs(number) < 0x1p63) {
    return std::to_string(static_cast<std::int64_t>(number));
  }
  std::string shortest = fmt::format("{}", number);
  if (std::abs(number) < 1e6 || shortest.find('e') != k_none) {
    return shortest;
  }
  const auto digits = shortest.size() - (number < 0 ? 2 : 1);
  return fmt::format("{:.{}e}", number, digits - 1);
}

/// Whether YAML 1.1 and 1.2 both read the text as a floating-point number, and a double can hold
/// all of its digits.
bool is_exact_fraction(std::string_view text) {
  constexpr std::ptrdiff_t k_exact_digits = 15;
  const std::string_view mantissa = text.substr(0, text.find_first_of("eE"));
  const auto dot = mantissa.find('.');
  const auto first = mantissa.find_first_of("123456789");
  if (dot == k_none || first == k_none || text.find('_') != k_none ||
      (dot == 1 && mantissa.find_first_of("+-") == 0)) {
    return false;
  }
  const auto significant = mantissa.substr(first, mantissa.find_last_of("123456789") - first + 1);
  return std::ssize(significant) - std::count(significant.begin(), significant.end(), '.') <=
             k_exact_digits &&
         (mantissa == text || text.find_first_of("+-", mantissa.size()) != k_none);
}

/// Returns Go's spelling of an unquoted scalar if every parser reads both spellings as the same
/// value. Otherwise returns the original spelling.
std::string respelt(std::string_view text) {
  const Json value = read_plain_scalar(text).value_or(Json());
  const std::string_view digits = without_sign(text);
  if (value.is_boolean() && text.size() > 3) {  // `True`, but not `yes` or `off`.
    return to_text(value);
  }
  const bool is_decimal = is_made_of(digits, k_digits) && !digits.starts_with('0');
  const bool is_hexadecimal = text.starts_with("0x") && text.find('_') == k_none;
  if (value.is_number_integer() && (is_decimal || is_hexadecimal)) {
    return to_text(value);
  }
  if (std::isnormal(value.number()) && is_exact_fraction(text)) {
    if (std::string spelling = format_as_go(value.number()); spelling.find('.') != k_none) {
      return spelling;
    }
  }
  return std::string(text);
}

std::u32string characters_of(std::string_view utf8) {
  std::u32string characters;
  for (const char c : utf8) {
    const auto byte = static_cast<unsigned char>(c);
    if (const int ones = std::countl_one(byte); ones == 1 && !characters.empty()) {
      characters.back() = (characters.back() << 6U) | (byte & 0x3fU);
    } else {
      characters.push_back(byte & (0x7fU >> ones));
    }
  }
  return characters;
}

/// Whether the character must be escaped: YAML forbids it, or YAML 1.1 reads it as a line break.
bool is_unprintable(char32_t c) {
  return (c < ' ' && c != '\n') || (c >= 0x7f && c < 0xa0) || c == 0x2028 || c == 0x2029 ||
         c == 0xfeff || c >= 0xfffe;
}

std::string escape_of(char32_t c) {
  constexpr std::u32string_view k_named(U"\0\a\b\t\n\v\f\r\x1b\"\\\x85\u2028\u2029", 14);
  if (const auto name = k_named.find(c); name != k_none) {
    return {'\\', "0abtnvfre\"\\NLP"[name]};
  }
  const auto code = static_cast<std::uint32_t>(c);
  if (code <= 0xff) {
    return fmt::format("\\x{:02X}", code);
  }
  return code <= 0xffff ? fmt::format("\\u{:04X}", code) : fmt::format("\\U{:08X}", code);
}

std::string escaped(std::string_view text) {
  std::string out;
  while (!text.empty()) {
    const auto bytes =
        text.substr(0, std::max(std::countl_one(static_cast<unsigned char>(text[0])), 1));
    const char32_t c = characters_of(bytes).front();
    out +=
        is_unprintable(c) || c == '\n' || c == '"' || c == '\\' ? escape_of(c) : std::string(bytes);
    text.remove_prefix(bytes.size());
  }
  return out;
}

bool is_block(const Json& json) {
  return json.is_structured() && !json.empty() && !is_tagged(json);
}

class Writer {
 public:
  /// Writes a value at the current position. Any further lines are indented by `indent`.
  void value(const Json& json, std::size_t indent) {
    if (json.is_string() && json.text().starts_with(k_plain_mark)) {
      put(respelt(without_mark(json.text())));
    } else if (json.is_string()) {
      string(json.text(), std::max(indent, k_indent));
    } else if (json.type() == Json::Type::real) {
      put(format_as_go(json.number()));
    } else if (is_tagged(json)) {
      put(json.begin().key().substr(1) + (is_block(json.front()) ? "\n" : " "));
      value(json.front(), indent);
    } else if (!json.is_structured() || json.empty()) {
      put(to_text(json));
    } else if (json.is_object()) {
      mapping(json, indent);
    } else {
      for (const Json& item : json) {
        move_to(indent);
        put("- ");
        value(item, indent + k_indent);
      }
    }
  }

  std::string finish() {
    move_to(0);
    return std::move(m_text);
  }

 private:
  void put(std::string_view text) {
    m_text += text;
    for (const char c : text) {
      const bool continues_character = (static_cast<unsigned char>(c) & 0xc0U) == 0x80;
      m_column = c == '\n' ? 0 : m_column + (continues_character ? 0 : 1);
    }
  }

  /// Pads with spaces up to `column`, first starting a new line if the output is already past it.
  void move_to(std::size_t column) {
    put(m_column > column ? "\n" : "");
    put(std::string(column - m_column, ' '));
  }

  void mapping(const Json& json, std::size_t indent) {
    std::vector<std::string> keys;
    for (const auto& [key, field] : json.items()) {
      keys.insert(std::upper_bound(keys.begin(), keys.end(), key, sorts_before), key);
    }
    for (const std::string& key : keys) {
      const Json& field = json[key];
      move_to(indent);
      const bool is_long = key.size() > k_longest_simple_key || key.find('\n') != k_none;
      put(is_long ? "? " : "");
      if (key.starts_with(k_plain_mark)) {
        put(without_mark(key));
      } else {
        string(key, is_long ? indent + k_indent : 0);
      }
      if (is_long) {
        move_to(indent);
      }
      put(is_block(field) && !is_long ? ":\n" : ": ");
      value(field, field.is_array() && !is_long ? indent : indent + k_indent);
    }
  }

  void string(const std::string& text, std::size_t indent) {
    const bool has_lines = text.find('\n') != k_none;
    const std::u32string characters = characters_of(text);
    const bool needs_escapes = std::any_of(characters.begin(), characters.end(), is_unprintable) ||
                               (has_lines && (text.ends_with(' ') || text.find(" \n") != k_none));
    if (needs_escapes || (!has_lines && is_typed_without_quotes(text))) {
      folded("\"", escaped(text), indent);
    } else if (has_lines) {
      literal(text, indent);
    } else if (has_indicator(text)) {
      std::string doubled;
      for (const char c : text) {
        doubled.append(c == '\'' ? 2 : 1, c);
      }
      folded("'", doubled, indent);
    } else {
      folded("", text, indent);
    }
  }

  /// Writes `text` between quotes, and wraps long lines at a space. An `indent` of 0 turns wrapping
  /// off.
  void folded(std::string_view quote, std::string_view text, std::size_t indent) {
    put(quote);
    for (std::size_t i = 0; i < text.size(); ++i) {
      const bool is_gap = text[i] == ' ' && i > 0 && i + 1 < text.size() && text[i - 1] != ' ';
      const bool is_wide = is_gap && text[i + 1] == ' ';
      if (is_gap && indent > 0 && m_column > k_width && (!is_wide || quote == "\"")) {
        put("\n" + std::string(indent, ' ') + (is_wide ? "\\" : ""));
      } else {
        put(text.substr(i, 1));
      }
    }
    put(quote);
  }

  void literal(std::string_view text, std::size_t indent) {
    put(text.front() == ' ' || text.front() == '\n' ? "|2" : "|");
    put(text.ends_with('\n') ? "" : "-");
    put(text == "\n" || text.ends_with("\n\n") ? "+\n" : "\n");
    for (std::size_t i = 0; i < text.size(); ++i) {
      put(std::string(m_column == 0 && text[i] != '\n' ? indent : 0, ' '));
      put(text.substr(i, 1));
    }
  }

  std::string m_text;
  std::size_t m_column = 0;
};

}  // namespace

std::string to_go_yaml(const Json& json) {
  Writer writer;
  writer.value(json, 0);
  return writer.finish();
}

}  // namespace kubeio
