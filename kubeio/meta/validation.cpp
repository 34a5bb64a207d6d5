#include "kubeio/meta/validation.hpp"

#include <algorithm>
#include <memory>
#include <string>
#include <vector>

#include <curl/curl.h>
#include <fmt/core.h>

#include "kubeio/base/text.hpp"

namespace kubeio {
namespace {

constexpr std::size_t k_max_label_length = 63;
constexpr std::size_t k_max_subdomain_length = 253;

bool is_lower_or_digit(char c) {
  return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9');
}

bool is_letter_or_digit(char c) {
  return is_lower_or_digit(c) || (c >= 'A' && c <= 'Z');
}

/// Whether every character passes `basic` or is in `inner`, and the first and last pass `basic`.
bool is_word(std::string_view text, bool (*basic)(char), std::string_view inner) {
  return !text.empty() && basic(text.front()) && basic(text.back()) &&
         std::all_of(text.begin(), text.end(),
                     [&](char c) { return basic(c) || inner.find(c) != std::string_view::npos; });
}

bool is_label_name(std::string_view text) {
  return text.size() <= k_max_label_length && is_word(text, is_letter_or_digit, "-_.");
}

tl::unexpected<Error> invalid(std::string_view what, std::string_view text, std::string_view rule) {
  return fail_usage(fmt::format(R"({} "{}" is not valid: {})", what, text, rule));
}

/// Masks the parts of a URL that may hold a secret. Works on the raw text, because a URL that
/// appears in an error often cannot be parsed.
std::string redacted(std::string_view url) {
  constexpr auto npos = std::string_view::npos;
  const auto user_end = url.rfind('@');
  const auto query = url.find('?');
  std::string text(url.substr(0, query));
  if (user_end != npos) {
    const auto scheme_end = text.find("://");
    const auto start = scheme_end < user_end ? scheme_end + 3 : 0;
    text.replace(start, user_end - start, "***");
  }
  return query == npos ? text : text + "?***";
}

using UrlHandle = std::unique_ptr<CURLU, decltype(&curl_url_cleanup)>;

/// Returns null unless the text is a URL with a host and one of `schemes`.
UrlHandle parse_url(std::string_view text, const std::vector<std::string>& schemes) {
  UrlHandle url(curl_url(), curl_url_cleanup);
  // libcurl accepts one or three slashes after the scheme. Go does not, and Karmada's components
  // read the URLs that musterctl stores.
  const auto scheme_end = text.find("://");
  if (scheme_end == std::string_view::npos || text.substr(scheme_end + 3).starts_with('/') ||
      text.find('\0') != std::string_view::npos ||
      !contains(schemes, lower_case(text.substr(0, scheme_end))) ||
      curl_url_set(url.get(), CURLUPART_URL, std::string(text).c_str(), CURLU_NON_SUPPORT_SCHEME) !=
          CURLUE_OK) {
    url.reset();
  }
  return url;
}

bool has_part(const UrlHandle& url, CURLUPart part) {
  char* text = nullptr;
  const bool found = curl_url_get(url.get(), part, &text, 0) == CURLUE_OK;
  curl_free(text);
  return found;
}

}  // namespace

bool is_subdomain(std::string_view text) {
  const auto parts = split(text, '.');
  return !parts.empty() && text.size() <= k_max_subdomain_length &&
         std::all_of(parts.begin(), parts.end(),
                     [](const auto& part) { return is_word(part, is_lower_or_digit, "-"); });
}

Result<> check_dns_label(std::string_view what, std::string_view text, std::size_t max_length) {
  if (text.size() > max_length) {
    return invalid(
        what, text,
        fmt::format("it has {} characters, and may have {} at the most", text.size(), max_length));
  }
  if (!is_word(text, is_lower_or_digit, "-")) {
    return invalid(what, text,
                   "it must be lower-case letters, digits and '-', and start and end with a "
                   "letter or digit");
  }
  return {};
}

Result<> check_label_key(std::string_view what, std::string_view text) {
  const auto slash = text.find('/');
  const bool has_prefix = slash != std::string_view::npos;
  if (has_prefix && !is_subdomain(text.substr(0, slash))) {
    return invalid(what, text,
                   "the part before '/' must be a lower-case domain name, such as example.com");
  }
  if (!is_label_name(has_prefix ? text.substr(slash + 1) : text)) {
    return invalid(what, text,
                   "its name must be 1 to 63 letters, digits, '-', '_' and '.', and start and end "
                   "with a letter or digit");
  }
  return {};
}

Result<> check_label_value(std::string_view what, std::string_view text) {
  if (!text.empty() && !is_label_name(text)) {
    return invalid(what, text,
                   "it must be up to 63 letters, digits, '-', '_' and '.', and start and end with "
                   "a letter or digit");
  }
  return {};
}

Result<> check_server_url(std::string_view what, std::string_view text) {
  const auto url = parse_url(text, {"http", "https"});
  if (!url) {
    return invalid(what, redacted(text), "it must be a URL such as https://HOST:PORT");
  }
  // The text is searched for `?` and `#`, because libcurl does not report an empty query or
  // fragment.
  if (has_part(url, CURLUPART_USER) || text.find_first_of("?#") != std::string_view::npos) {
    return invalid(what, redacted(text), "it may have no user, query or fragment");
  }
  return {};
}

Result<> check_proxy_url(std::string_view what, std::string_view text) {
  if (!parse_url(text, {"http", "https", "socks5"})) {
    return invalid(what, redacted(text),
                   "it must be an http, https or socks5 URL, such as http://HOST:PORT");
  }
  return {};
}

}  // namespace kubeio
