#pragma once

#include <string>

#include "kubeio/http/http.hpp"
#include "kubeio/meta/api.hpp"

// The Api's calls as HTTP requests. A name that would address something else is an error: a DELETE
// with an empty one removes the whole collection, and one with `..` its namespace.
namespace kubeio::remote {

inline constexpr int k_page_size = 500;

[[nodiscard]] Result<Request> get_request(const ObjectRef& ref);
/// One page. `token` is the last page's `continue`, or empty for the first.
[[nodiscard]] Result<Request> list_request(const Query& query, const std::string& token,
                                           int size = k_page_size);
/// The changes after `version`. The server is asked to end it after `length`.
[[nodiscard]] Result<Request> watch_request(const Query& query, const std::string& version,
                                            Duration length);
[[nodiscard]] Result<Request> write_request(const Write& write);
[[nodiscard]] Result<Request> fetch_request(const std::string& path);
[[nodiscard]] Request review_request(const Access& access);

/// `/api/v1`, `/apis/apps/v1`.
[[nodiscard]] Result<std::string> api_path(const std::string& api_version);

}  // namespace kubeio::remote
