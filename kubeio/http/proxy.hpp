#pragma once

#include <string>

#include "kubeio/http/url.hpp"
#include "kubeio/json/json.hpp"

// Chooses the proxy for a server, like Go's `http.ProxyFromEnvironment`.
namespace kubeio::remote {

/// Returns the proxy's URL in libcurl's syntax, or an empty string for a direct connection.
/// `proxy_url` takes precedence. Otherwise the environment decides by Go's rules, which differ from
/// libcurl's, so that musterctl uses the same proxy as kubectl.
[[nodiscard]] std::string choose_proxy(const Url& server, const std::string& proxy_url,
                                       const StringMap& environment);

}  // namespace kubeio::remote
