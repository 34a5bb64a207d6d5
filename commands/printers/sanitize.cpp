#include "commands/printers/sanitize.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>

#include <fmt/core.h>

namespace commands {
namespace {

bool is_continuation(char byte) {
  return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80U;
}

struct Character {
  std::uint32_t code;
  std::size_t length;
};

std::optional<Character> first_character(std::string_view text) {
  const std::uint32_t lead = static_cast<unsigned char>(text.front());
  if (lead < 0x80) {
    return Character{lead, 1};
  }
  const std::size_t length = lead >= 0xF0 ? 4 : (lead >= 0xE0 ? 3 : 2);
  if (lead < 0xC0 || lead > 0xF4 || text.size() < length) {
    return std::nullopt;
  }
  std::uint32_t code = lead & (0x7FU >> length);
  for (const char byte : text.substr(1, length - 1)) {
    if (!is_continuation(byte)) {
      return std::nullopt;
    }
    code = (code << 6U) | (static_cast<unsigned char>(byte) & 0x3FU);
  }
  // An overlong encoding could hide a control character from `is_control`.
  constexpr std::array<std::uint32_t, 3> k_least{0x80, 0x800, 0x10000};
  if (code < k_least.at(length - 2)) {
    return std::nullopt;
  }
  return Character{code, length};
}

bool is_control(std::uint32_t code) {
  const bool reorders_text =
      (code >= 0x202A && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
  return (code < 0x20 && code != '\n' && code != '\t') || (code >= 0x7F && code <= 0x9F) ||
         reorders_text;
}

}  // namespace

std::string printable(std::string_view text) {
  std::string safe;
  while (!text.empty()) {
    const auto character = first_character(text);
    if (!character) {
      safe += "\uFFFD";
    } else if (is_control(character->code)) {
      safe += fmt::format("\\u{:04x}", character->code);
    } else {
      safe += text.substr(0, character->length);
    }
    text.remove_prefix(character ? character->length : 1);
  }
  return safe;
}

std::string printable_line(std::string_view text) {
  std::string line = printable(text);
  std::replace_if(
      line.begin(), line.end(), [](char c) { return c == '\n' || c == '\t'; }, ' ');
  return line;
}

std::size_t text_width(std::string_view text) {
  return text.size() - std::count_if(text.begin(), text.end(), is_continuation);
}

std::string shortened(std::string_view text, std::size_t width) {
  if (text_width(text) <= width) {
    return std::string(text);
  }
  std::size_t end = 0;
  for (std::size_t seen = 0; is_continuation(text[end]) || ++seen < width;) {
    ++end;
  }
  return std::string(text.substr(0, end)) + "…";
}

}  // namespace commands
