#include "kubeio/http/url.hpp"

#include <memory>

#include <curl/curl.h>

namespace kubeio::remote {
namespace {

std::string take(char* text) {
  const std::unique_ptr<char, decltype(&curl_free)> owned(text, curl_free);
  return text == nullptr ? "" : text;
}

}  // namespace

std::string Url::authority() const {
  return port.empty() ? host : host + ":" + port;
}

std::string Url::port_or_default() const {
  if (!port.empty()) {
    return port;
  }
  return scheme == "https" ? "443" : "80";
}

std::optional<Url> parse_url(const std::string& text) {
  const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> parsed(curl_url(), curl_url_cleanup);
  if (curl_url_set(parsed.get(), CURLUPART_URL, text.c_str(), CURLU_NON_SUPPORT_SCHEME) !=
      CURLUE_OK) {
    return std::nullopt;
  }
  const auto part = [&](CURLUPart which) {
    char* value = nullptr;
    curl_url_get(parsed.get(), which, &value, 0);
    return take(value);
  };
  Url url{part(CURLUPART_SCHEME), part(CURLUPART_HOST), part(CURLUPART_PORT), part(CURLUPART_PATH)};
  while (url.path.ends_with('/')) {
    url.path.pop_back();
  }
  return url.host.empty() ? std::nullopt : std::optional(url);
}

std::string percent_encode(std::string_view text) {
  if (text.empty()) {
    return "";  // To libcurl, a length of 0 means "up to the first NUL".
  }
  return take(curl_easy_escape(nullptr, text.data(), static_cast<int>(text.size())));
}

}  // namespace kubeio::remote
