#pragma once

#include <string>
#include <vector>

#include "commands/util/command.hpp"
#include "core/operations/detach/state.hpp"

// The flags and the sequence that `unjoin` and `unregister` share.
namespace commands {

/// The part of both commands' help that says what a detach deletes.
extern const char* const k_detach_help;

/// Returns the command's `own` flags, followed by the flags that both commands have.
[[nodiscard]] std::vector<Flag> detach_flags(std::vector<Flag> own);

[[nodiscard]] Result<core::DetachRequest> read_detach_request(const Context& context,
                                                              const std::string& name,
                                                              core::SyncMode mode);

/// Runs the preflight checks for every request, asks for one confirmation if the user can be
/// prompted, and detaches up to `parallelism` members in parallel. A failure of one member does not
/// stop the others. The exception is a volume that would be lost: then no member is detached.
[[nodiscard]] Result<Report> detach(Context& context, const kubeio::Connection& control_plane,
                                    const std::vector<core::DetachRequest>& requests,
                                    std::size_t parallelism = 1);

}  // namespace commands
