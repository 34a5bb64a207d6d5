#include "core/execution/go_yaml.hpp"

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <string_view>
#include <tuple>
#include <vector>

#include <fmt/core.h>

#include "kubeio/yaml_scalar.hpp"

namespace core {
namespace {

constexpr std::size_t k_width = 80;
constexpr std::size_t k_indent = 2;
constexpr std::string_view k_digits = "0123456789";
constexpr auto k_none = std::string_view::npos;

/// Letters come after all else, and runs of digits compare as numbers.
bool sorts_before(const std::string& a, const std::string& b) {
  const auto [left, right] = std::mismatch(a.begin(), a.end(), b.begin(), b.end());
  if (left == a.end() || right == b.end()) {
    return a.size() < b.size();
  }
  const auto rank = [](const char* rest) {
    const auto first = static_cast<unsigned char>(*rest);
    const std::string_view text(rest);
    const std::string digits(text.substr(0, text.find_first_not_of(k_digits)));
    return std::tuple(std::isalpha(first) != 0 || first > 0x7f,
                      std::strtoull(digits.c_str(), nullptr, 10), digits.size(), first);
  };
  return rank(&*left) < rank(&*right);
}

bool reads_as_another_type(const std::string& text) {
  const auto plain = kubeio::read_plain_scalar(text);
  const auto digits = text.find_first_not_of(k_digits);
  const bool is_date =
      digits == 4 && kubeio::parse_time(text.size() == 10 ? text + "T00:00:00Z" : text);
  bool is_base_60 = digits != 0 && digits != k_none && text[digits] == ':';
  for (auto colon = digits; is_base_60 && colon != k_none; colon = text.find(':', colon + 1)) {
    const std::string part =
        text.substr(colon + 1, text.find_first_of(":.", colon + 1) - colon - 1);
    is_base_60 = !part.empty() && part.find_first_not_of(k_digits) == k_none &&
                 (part.size() == 1 || (part.size() == 2 && part[0] < '6'));
  }
  return text.empty() || !plain || !plain->is_string() || is_date || is_base_60;
}

bool has_indicator(std::string_view text) {
  const bool starts_with_one =
      std::string_view("#,[]{}&*!|>'\"%@`").find(text.front()) != k_none ||
      ((text.front() == '-' || text.front() == '?') && (text.size() == 1 || text[1] == ' '));
  return starts_with_one || text.starts_with("---") || text.starts_with("...") ||
         text.starts_with(' ') || text.ends_with(' ') || text.ends_with(':') ||
         text.find(": ") != k_none || text.find(" #") != k_none;
}

bool is_unprintable(unsigned char c) {
  return (c < ' ' && c != '\n') || c == 0x7f || c >= 0xf0;
}

std::string escaped(std::string_view text) {
  constexpr std::string_view k_named("\0\a\b\t\n\v\f\r\x1b\"\\", 11);
  std::string out;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto c = static_cast<unsigned char>(text[i]);
    if (const auto name = k_named.find(text[i]); name != k_none) {
      out += {'\\', "0abtnvfre\"\\"[name]};
    } else if (c >= 0xf0) {
      unsigned code = c & 7U;
      for (const char next : text.substr(i + 1, 3)) {
        code = (code << 6U) | (static_cast<unsigned char>(next) & 0x3fU);
      }
      out += fmt::format("\\U{:08X}", code);
      i += 3;
    } else {
      out += is_unprintable(c) ? fmt::format("\\x{:02X}", c) : std::string(1, text[i]);
    }
  }
  return out;
}

class Writer {
 public:
  /// Writes a value from the cursor on. What it puts on further lines is indented by `indent`.
  void value(const Json& json, std::size_t indent) {
    if (json.is_string()) {
      string(json.text(), std::max(indent, k_indent), false);
    } else if (!json.is_structured() || json.empty()) {
      put(kubeio::to_text(json));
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

  /// Starts a new line, unless the cursor is not yet past the column.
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
      string(key, 0, true);
      const bool is_block = field.is_structured() && !field.empty();
      put(is_block ? ":\n" : ": ");
      value(field, field.is_array() ? indent : indent + k_indent);
    }
  }

  void string(const std::string& text, std::size_t indent, bool is_key) {
    const bool has_lines = text.find('\n') != k_none;
    const bool needs_escapes =
        std::any_of(text.begin(), text.end(), is_unprintable) ||
        (has_lines && (is_key || text.ends_with(' ') || text.find(" \n") != k_none));
    const std::size_t fold_indent = is_key ? 0 : indent;
    if (needs_escapes || (!has_lines && reads_as_another_type(text))) {
      folded("\"", escaped(text), fold_indent);
    } else if (has_lines) {
      literal(text, indent);
    } else if (has_indicator(text)) {
      std::string doubled;
      for (const char c : text) {
        doubled.append(c == '\'' ? 2 : 1, c);
      }
      folded("'", doubled, fold_indent);
    } else {
      folded("", text, fold_indent);
    }
  }

  /// Breaks the line at a space once it is too long, unless `indent` is 0.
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

}  // namespace core
