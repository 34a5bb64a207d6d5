#include "kubeio/base/encoding.hpp"

#include <algorithm>
#include <cstdint>
#include <string_view>

#include <iconv.h>

namespace kubeio {
namespace {

void unify_line_ends(std::string& text) {
  std::size_t size = std::min({text.find('\r'), text.find("\xC2\x85"), text.size()});
  for (std::size_t i = size; i < text.size(); ++i) {
    if (text[i] == '\xC2' && text[i + 1] == '\x85') {  // Unicode's "next line".
      text[size++] = '\n';
      ++i;
    } else if (text[i] != '\r') {
      text[size++] = text[i];
    } else if (text[i + 1] != '\n') {
      text[size++] = '\n';
    }
  }
  text.resize(size);
}

}  // namespace

DecodedText decode_text(std::string bytes) {
  const bool is_utf16 = bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF");
  iconv_t converter = iconv_open("UTF-8", is_utf16 ? "UTF-16" : "UTF-8");
  if (reinterpret_cast<std::intptr_t>(converter) == -1) {
    return {.is_valid_text = false};
  }
  std::string utf8(bytes.size() * (is_utf16 ? 2 : 1), '\0');
  char* from = bytes.data();
  char* to = utf8.data();
  std::size_t unread = bytes.size();
  std::size_t room = utf8.size();
  iconv(converter, &from, &unread, &to, &room);
  iconv_close(converter);

  const std::size_t size = utf8.size() - room;
  utf8.resize(std::min(utf8.find('\0'), size));
  const bool is_valid_text = unread == 0 && utf8.size() == size;
  if (constexpr std::string_view k_byte_order_mark = "\xEF\xBB\xBF";
      utf8.starts_with(k_byte_order_mark)) {
    utf8.erase(0, k_byte_order_mark.size());
  }
  unify_line_ends(utf8);
  return {std::move(utf8), is_valid_text};
}

}  // namespace kubeio
