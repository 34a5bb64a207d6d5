#include "kubeio/http/status.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "kubeio/base/text.hpp"

namespace kubeio::remote {
namespace {

/// Makes text from a server safe to print: one line of bounded length, with no control characters.
std::string printable(std::string_view text, std::size_t limit) {
  text = trim(text);
  std::string line(text.substr(0, limit));
  std::replace_if(
      line.begin(), line.end(), [](unsigned char c) { return c < ' ' || c == 0x7f; }, ' ');
  return text.size() > limit ? line + " [...]" : line;
}

/// Returns the usual Status reason for an HTTP status, for a reply that gives no reason itself.
std::string usual_reason(int code) {
  switch (code) {
    case 401:
      return "Unauthorized";
    case 403:
      return "Forbidden";
    case 410:
      return "Gone";
    case 429:
      return "TooManyRequests";
    case 503:
      return "ServiceUnavailable";
    default:
      return "";
  }
}

bool is_admission_denial(std::string_view message) {
  const auto has = [&](std::string_view words) {
    return message.find(words) != std::string_view::npos;
  };
  return (has("admission webhook \"") && has("denied the request")) ||
         (has("ValidatingAdmissionPolicy '") && has("denied request"));
}

std::string next_step(const Error& error) {
  if (error.reason == k_no_such_api) {
    return "check that the kubeconfig and context are those of the right server";
  }
  if (error.reason == k_namespace_terminating) {
    return "wait until the namespace is gone, then try again";
  }
  if (error.status == 401) {
    return "log in again, or check that the token or client certificate is this server's and has "
           "not expired";
  }
  // An admission webhook's refusal says why, and no permission would change it.
  if (error.status == 403 && !is_admission_denial(error.cause)) {
    return "ask for that permission, or use credentials that have it";
  }
  if (error.status >= 300 && error.status < 400) {
    return "give the API server's own address: redirects are not followed";
  }
  if (is_transient(error)) {
    return "try again, and check the server's health if the error persists";
  }
  return error.reason.empty() ? k_check_address : "";
}

Error make_error(int code, std::string reason, const std::string& message,
                 const std::string& server) {
  Error error{.cause = message,
              .status = code,
              .reason = reason.empty() ? usual_reason(code) : std::move(reason)};
  if (code == 401) {
    error.cause = server + " refused the credentials (401 Unauthorized)";
  } else if (error.reason == k_no_such_api) {
    error.cause = server + " does not serve this API (404)";
  } else if (error.cause.ends_with('.')) {
    error.cause.pop_back();
  }
  error.next = next_step(error);
  return error;
}

}  // namespace

Error error_of_status(int code, const Json& status, const std::string& server) {
  std::string reason = text_at(status, "reason");
  // An admission webhook chooses its own status code. Callers would mistake these codes for the API
  // server's own answer about the credentials or the object, so they are reported as 400.
  if (is_admission_denial(text_at(status, "message")) &&
      (code == 401 || code == 404 || code == 409 || code == 410)) {
    code = 400;
    reason = "BadRequest";
  }
  if (code == 404 && (reason != "NotFound" || text_at(status, "details.name").empty())) {
    reason = k_no_such_api;
  }
  for (const Json* cause : items_at(status, "details.causes")) {
    if (const std::string type = text_at(*cause, "reason");
        type == k_namespace_terminating || type == k_version_too_large) {
      reason = type;
    }
  }
  const std::string message = printable(text_at(status, "message"), 2000);
  return make_error(code, reason,
                    message.empty() ? fmt::format("{} answered {}", server, code) : message,
                    server);
}

Error error_of_reply(int code, std::string_view body, const std::string& server) {
  if (const auto json = parse_json(body); json && text_at(*json, "kind") == "Status") {
    return error_of_status(code, *json, server);
  }
  const std::string text = printable(body, 300);
  const std::string quoted = text.empty() || text.starts_with('<') ? "" : ": " + text;
  return make_error(code, code == 404 ? k_no_such_api : "",
                    fmt::format("{} answered {}{}", server, code, quoted), server);
}

Error unexpected_reply(std::string_view expected, const std::string& server) {
  return {.cause = fmt::format("the reply of {} is not {}", server, expected),
          .next = k_check_address};
}

std::vector<std::string> parse_warnings(std::string_view header) {
  std::vector<std::string> texts;
  std::size_t start = 0;
  while (start < header.size()) {
    std::size_t i = header.find('"', start);
    if (i == std::string_view::npos) {
      break;
    }
    // Only code 299 is a warning to show. Other quoted texts belong to another code, or are a
    // warning's date.
    const bool wanted = header.substr(start, i - start).find("299 ") != std::string_view::npos;
    std::string text;
    for (++i; i < header.size() && header[i] != '"'; ++i) {
      i += header[i] == '\\' && i + 1 < header.size() ? 1 : 0;
      text += header[i];
    }
    if (wanted && i < header.size()) {
      texts.push_back(printable(text, 2000));
    }
    start = i + 1;
  }
  return texts;
}

}  // namespace kubeio::remote
