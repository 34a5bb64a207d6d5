#pragma once

#include <string>

#include "kubeio/http/http.hpp"
#include "kubeio/meta/api.hpp"

// Builds the HTTP request for each call of `Api`. A name that would address something other than
// the object is an error: a DELETE with an empty name would delete the whole collection, and a
// DELETE of `..` the namespace.
namespace kubeio::remote {

inline constexpr int k_page_size = 500;

[[nodiscard]] Result<Request> get_request(const ObjectRef& ref);
/// Requests the Table of the one object that the query names.
[[nodiscard]] Result<Request> row_request(const Query& query);
/// Requests one page. `token` is the previous page's `continue`, or empty for the first page.
[[nodiscard]] Result<Request> list_request(const Query& query, const std::string& token,
                                           int size = k_page_size);
/// Watches for changes after the resourceVersion `version`. The server is asked to end the watch
/// after `length`.
[[nodiscard]] Result<Request> watch_request(const Query& query, const std::string& version,
                                            Duration length);
[[nodiscard]] Result<Request> write_request(const Write& write);
[[nodiscard]] Result<Request> fetch_request(const std::string& path);
[[nodiscard]] Request review_request(const Access& access);

/// Returns the path of a group version: `/api/v1`, `/apis/apps/v1`.
[[nodiscard]] Result<std::string> api_path(const std::string& api_version);

}  // namespace kubeio::remote
