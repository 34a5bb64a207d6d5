#pragma once

#include "kubeio/http/client.hpp"

// Implements `Api::follow` for real servers, like client-go's Reflector.
namespace kubeio::remote {

/// Lists and watches the objects of `query` until the returned handle is destroyed.
[[nodiscard]] Pending follow_objects(Client& client, const Query& query, Follower follower);

}  // namespace kubeio::remote
