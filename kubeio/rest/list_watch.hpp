#pragma once

#include "kubeio/http/client.hpp"

namespace kubeio::remote {

/// `Api::follow`.
[[nodiscard]] Pending follow_objects(Client& client, const Query& query, Follower follower);

}  // namespace kubeio::remote
