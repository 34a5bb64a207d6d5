#pragma once

#include "kubeio/http/client.hpp"

// Implements `Api::list_and_watch` for real servers, like client-go's Reflector.
namespace kubeio::remote {

/// Lists and watches the objects of `query` until the returned handle is destroyed.
[[nodiscard]] CancelHandle list_and_watch_objects(Client& client, const Query& query,
                                                  WatchHandler handler);

}  // namespace kubeio::remote
