#include "core/overrides/image.hpp"

#include <algorithm>
#include <cctype>
#include <string_view>

#include <fmt/core.h>

#include "kubeio/base/text.hpp"

namespace core {
namespace {

bool has_only_alphanumerics_and(std::string_view text, std::string_view others) {
  return std::all_of(text.begin(), text.end(), [&](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 ||
           others.find(letter) != std::string_view::npos;
  });
}

bool is_repository(const std::string& text) {
  const auto is_component = [](const std::string& part) {
    return !part.empty() && std::isalnum(static_cast<unsigned char>(part.front())) != 0 &&
           has_only_alphanumerics_and(part, "._-");
  };
  const auto parts = kubeio::split(text, '/');
  return !parts.empty() && text == kubeio::lower_case(text) &&
         std::all_of(parts.begin(), parts.end(), is_component);
}

bool is_bare_version(const std::string& text) {
  const std::size_t digit = text.starts_with('v') ? 1 : 0;
  return text.find_first_of("/:") == std::string::npos && text.find_first_of("0123456789") == digit;
}

}  // namespace

Image parse_image(const std::string& text) {
  const auto digest = text.find('@');
  std::string name = text.substr(0, digest);
  Image image{.digest = digest == std::string::npos ? "" : text.substr(digest + 1)};
  if (const auto last = name.find_last_of(":/"); last != std::string::npos && name[last] == ':') {
    image.tag = name.substr(last + 1);
    name.erase(last);
  }
  const auto slash = name.find('/');
  const std::string first = name.substr(0, slash);
  if (slash != std::string::npos &&
      (first.find_first_of(".:") != std::string::npos || first == "localhost")) {
    image.registry = first;
    name.erase(0, slash + 1);
  }
  image.repository = name;
  return image;
}

std::string format_image(const Image& image) {
  return (image.registry.empty() ? "" : image.registry + "/") + image.repository +
         (image.tag.empty() ? "" : ":" + image.tag) +
         (image.digest.empty() ? "" : "@" + image.digest);
}

bool is_tag(const std::string& text) {
  return !text.empty() && text.size() <= 128 && text[0] != '.' && text[0] != '-' &&
         std::all_of(text.begin(), text.end(), [](unsigned char c) {
           return std::isalnum(c) != 0 || c == '_' || c == '.' || c == '-';
         });
}

bool is_digest(const std::string& text) {
  const auto colon = text.find(':');
  return colon != std::string::npos && is_tag(text.substr(0, colon)) && text.size() - colon > 32 &&
         text.find_first_not_of("0123456789abcdefABCDEF", colon + 1) == std::string::npos;
}

Result<> check_image(const std::string& what, const std::string& text) {
  const Image image = parse_image(text);
  const bool is_valid = format_image(image) == text && !is_bare_version(text) &&
                        has_only_alphanumerics_and(image.registry, ".:-[]") &&
                        !image.registry.ends_with(':') && is_repository(image.repository) &&
                        (image.tag.empty() || is_tag(image.tag)) &&
                        (image.digest.empty() || is_digest(image.digest));
  return is_valid ? Result<>()
                  : kubeio::fail_usage(
                        fmt::format("{} is \"{}\", which is not an image's name", what, text),
                        "write [REGISTRY/]REPOSITORY[:TAG][@DIGEST], with a lower-case repository");
}

}  // namespace core
