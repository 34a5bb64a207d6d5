#pragma once

#include <functional>
#include <string>

#include "kubeio/http/options.hpp"
#include "kubeio/meta/api.hpp"
#include "kubeio/os/event_loop.hpp"

namespace kubeio {

/// Opens real servers, over HTTP. The loop must outlive them.
[[nodiscard]] Connector remote_connector(EventLoop& loop, RemoteOptions options);

}  // namespace kubeio
