#pragma once

#include <optional>

#include "kubeio/http/client.hpp"
#include "kubeio/rest/replies.hpp"

// Implements `Api::get` and `Api::list` for real servers.
namespace kubeio::remote {

/// Replies with the object, or with nullopt if the server says that it does not exist.
[[nodiscard]] CancelHandle get_object(Client& client, const ObjectRef& ref,
                                      Reply<std::optional<Object>> reply);
/// Like `get_object`, for a query with `as_table` that `names_one_object`.
[[nodiscard]] CancelHandle get_row(Client& client, const Query& query,
                                   Reply<std::optional<Object>> reply);
/// Whether a `get` can answer the query, apart from its label selector.
[[nodiscard]] bool names_one_object(const Query& query);
/// Reads all pages of one consistent list, and replies with them merged into a single page.
[[nodiscard]] CancelHandle list_objects(Client& client, const Query& query, Reply<Page> reply);

/// Sets `error.object`, if it is empty, to "Secret default/web" or "secrets in default".
[[nodiscard]] Error with_object_name(const ObjectRef& ref, Error error);
[[nodiscard]] Error with_object_name(const Query& query, Error error);

}  // namespace kubeio::remote
