#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "kubeio/base/error.hpp"

// API servers that are reached through another server's `proxy` subresource, as members are through
// Karmada's `clusters/NAME/proxy`.
namespace kubeio::remote {

/// `server` is an address without a trailing slash.
[[nodiscard]] bool is_proxy_subresource(std::string_view server);

/// The proxy itself answers 404 if it lacks the Cluster or one of the Cluster's Secrets. Such a
/// reply says nothing about the requested object, so it is returned as the error of an unreachable
/// server. Returns nullopt for any other `body` of a 404. `path` is relative to `server`.
[[nodiscard]] std::optional<Error> not_found_by_proxy(std::string_view body,
                                                      const std::string& server,
                                                      std::string_view path);

}  // namespace kubeio::remote
