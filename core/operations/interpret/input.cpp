#include "core/operations/interpret/input.hpp"

#include <algorithm>
#include <string_view>

#include <fmt/core.h>

#include "kubeio/yaml/located.hpp"

namespace core {
namespace {

constexpr std::string_view k_blank = " \t\n";

std::string below(const std::string& path, const std::string& key) {
  return path.empty() || key.empty() ? path + key : path + "." + key;
}

/// The offset at which a line begins, or the text's size if the text has fewer lines.
std::size_t start_of_line(std::string_view text, int line) {
  std::size_t offset = 0;
  for (; line > 1 && offset < text.size(); --line) {
    offset = std::min(text.find('\n', offset), text.size() - 1) + 1;
  }
  return offset;
}

}  // namespace

InputValue InputValue::item(const std::string& key, std::size_t index) const {
  return {at(json, key)[index], file, file_text, lines,
          below(below(path, key), std::to_string(index))};
}

std::string InputValue::position(const std::string& field) const {
  const int line = kubeio::line_of(*lines, below(path, field));
  return line == 0 ? file : fmt::format("{}:{}", file, line);
}

std::string InputValue::position_in_text(const std::string& field, int line) const {
  // Indentation and folding change only white space, so the other characters of the text and of the
  // file are matched one by one, up to the first of the wanted line.
  const std::string_view text = text_at(json, field);
  const std::string_view whole = *file_text;
  const std::size_t wanted = start_of_line(text, line);
  std::size_t in_file = start_of_line(whole, kubeio::line_of(*lines, below(path, field)) + 1);
  std::size_t matched = 0;
  for (auto i = text.find_first_not_of(k_blank); i != std::string_view::npos;
       i = text.find_first_not_of(k_blank, i + 1)) {
    in_file = whole.find_first_not_of(k_blank, in_file);
    if (in_file == std::string_view::npos || whole[in_file] != text[i]) {
      return position(field);
    }
    matched = ++in_file;
    if (i >= wanted) {
      break;
    }
  }
  const std::string_view before = whole.substr(0, matched);
  return matched == 0
             ? position(field)
             : fmt::format("{}:{}", file, std::count(before.begin(), before.end(), '\n') + 1);
}

}  // namespace core
