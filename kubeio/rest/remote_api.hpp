#pragma once

#include <functional>
#include <string>

#include "kubeio/http/options.hpp"
#include "kubeio/meta/api.hpp"
#include "kubeio/os/event_loop.hpp"

// The implementation of `Api` that talks to real API servers over HTTP.
namespace kubeio {

/// Returns a `Connector` for real servers. `loop` must outlive every client that it creates.
[[nodiscard]] Connector remote_connector(EventLoop& loop, RemoteOptions options);

}  // namespace kubeio
