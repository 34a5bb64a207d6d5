#pragma once

#include "kubeio/meta/api.hpp"
#include "kubeio/os/loop.hpp"

// Implements `--dry-run` by putting an in-memory overlay in front of each API server.
namespace core {

/// Returns a connector whose clients read from the real API server and keep every write in memory.
/// Each real object is copied into the overlay the first time it is read. Tokens and certificates
/// that a real cluster would issue are filled in with placeholders, and a connection that uses such
/// a placeholder sees an empty control plane. No controllers run on the overlay, so deletions do
/// not wait for finalizers.
[[nodiscard]] kubeio::Connector dry_run_connector(kubeio::Loop& loop, kubeio::Connector real);

}  // namespace core
