#pragma once

#include <optional>

#include "kubeio/http/client.hpp"
#include "kubeio/rest/replies.hpp"

namespace kubeio::remote {

/// `Api::get`.
[[nodiscard]] Pending get_object(Client& client, const ObjectRef& ref,
                                 Reply<std::optional<Object>> reply);
/// All the pages of one snapshot, as one.
[[nodiscard]] Pending list_objects(Client& client, const Query& query, Reply<Page> reply);

/// The error, with what it concerns: "Secret default/web", or "secrets in default".
[[nodiscard]] Error about(const ObjectRef& ref, Error error);
[[nodiscard]] Error about(const Query& query, Error error);

}  // namespace kubeio::remote
