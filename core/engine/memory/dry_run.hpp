#pragma once

#include "kubeio/meta/api.hpp"
#include "kubeio/os/loop.hpp"

namespace core {

/// Opens copies of servers. A copy reads each object from the real server once, and keeps every
/// write in memory, with placeholders for the tokens and certificates that a server would fill in.
/// Nothing runs behind a copy, so deletions do not wait for finalizers. Credentials that are
/// placeholders open an empty control plane.
[[nodiscard]] kubeio::Connector dry_run_connector(kubeio::Loop& loop, kubeio::Connector real);

}  // namespace core
