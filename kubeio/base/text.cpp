#include "kubeio/base/text.hpp"

#include <algorithm>
#include <cctype>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/evp.h>

namespace kubeio {

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  if (text.empty()) {
    return parts;
  }
  for (auto end = text.find(separator); end != std::string_view::npos; end = text.find(separator)) {
    parts.emplace_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  parts.emplace_back(text);
  return parts;
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  return fmt::to_string(fmt::join(parts, separator));
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view k_space = " \t\r\n\v\f";
  const auto first = text.find_first_not_of(k_space);
  if (first == std::string_view::npos) {
    return {};
  }
  return text.substr(first, text.find_last_not_of(k_space) - first + 1);
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  std::transform(lower.begin(), lower.end(), lower.begin(),
                 [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
  return lower;
}

bool contains(const std::vector<std::string>& items, std::string_view item) {
  return std::find(items.begin(), items.end(), item) != items.end();
}

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string first_few(const std::vector<std::string>& items) {
  constexpr int k_shown = 5;
  if (items.size() <= k_shown) {
    return join(items, ", ");
  }
  return fmt::format("{} and {} more", join({items.begin(), items.begin() + k_shown}, ", "),
                     items.size() - k_shown);
}

std::string shell_word(std::string_view word) {
  const auto plain = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 ||
           std::string_view("-_./:=@,+%").find(c) != std::string_view::npos;
  };
  if (!word.empty() && std::all_of(word.begin(), word.end(), plain)) {
    return std::string(word);
  }
  // Control characters are escaped, because a terminal would not show them as they are, and a line
  // break would look like the start of another command. Quotes are escaped in octal too, so a shell
  // that does not support $'...' still reads a single argument.
  const auto is_control = [](unsigned char c) { return c < ' ' || c == 0x7f; };
  if (std::any_of(word.begin(), word.end(), is_control)) {
    std::string escaped;
    for (const char c : word) {
      escaped += plain(c) || c == ' ' ? std::string(1, c)
                                      : fmt::format("\\{:03o}", static_cast<unsigned char>(c));
    }
    return "$'" + escaped + "'";
  }
  return "'" + join(split(word, '\''), R"('\'')") + "'";
}

std::string encode_base64(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4 + 1, '\0');
  text.resize(EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()),
                              reinterpret_cast<const unsigned char*>(bytes.data()),
                              static_cast<int>(bytes.size())));
  return text;
}

std::optional<std::string> decode_base64(std::string_view text) {
  std::string clean(text);
  std::erase_if(clean, [](char c) { return c == '\r' || c == '\n'; });
  const auto padding = clean.size() - std::min(clean.find('='), clean.size());
  if (clean.size() % 4 != 0 || padding > 2 || !clean.ends_with(std::string(padding, '=')) ||
      clean.find_first_of(" \t") != std::string::npos) {
    return std::nullopt;
  }
  std::string bytes(clean.size() / 4 * 3, '\0');
  if (EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()),
                      reinterpret_cast<const unsigned char*>(clean.data()),
                      static_cast<int>(clean.size())) != static_cast<int>(bytes.size())) {
    return std::nullopt;
  }
  bytes.resize(bytes.size() - padding);  // OpenSSL counts the padding as output.
  return bytes;
}

}  // namespace kubeio
