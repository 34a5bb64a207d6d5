#pragma once

#include <string>

#include "kubeio/http/url.hpp"
#include "kubeio/json/json.hpp"

namespace kubeio::remote {

/// The proxy for a server, as libcurl spells it, or empty for none. `proxy_url` wins. Otherwise
/// the variables decide by Go's rules, so that we go the way kubectl goes: libcurl's own differ.
[[nodiscard]] std::string choose_proxy(const Url& server, const std::string& proxy_url,
                                       const StringMap& environment);

}  // namespace kubeio::remote
