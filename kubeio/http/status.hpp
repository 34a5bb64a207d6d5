#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "kubeio/base/error.hpp"
#include "kubeio/json/json.hpp"

// Turns an API server's failure responses into `Error` values, and parses its `Warning` headers.
namespace kubeio::remote {

/// The `Error::reason` when the server has not yet reached the requested resourceVersion.
inline constexpr const char* k_version_too_large = "ResourceVersionTooLarge";

inline constexpr const char* k_check_address =
    "check that this is the address of a Kubernetes API server, with the right scheme";

/// The error for a reply other than 2xx. The body may be a Status, plain text or a web page.
[[nodiscard]] Error error_of_reply(int code, std::string_view body, const std::string& server);
/// The error for a Status, such as one inside a watch.
[[nodiscard]] Error error_of_status(int code, const Json& status, const std::string& server);
/// The error for a 2xx whose body is not what the API promises.
[[nodiscard]] Error unexpected_reply(std::string_view expected, const std::string& server);

/// Returns the texts in a `Warning` header such as `299 - "one", 299 - "two"`.
[[nodiscard]] std::vector<std::string> parse_warnings(std::string_view header);

}  // namespace kubeio::remote
