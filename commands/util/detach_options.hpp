#pragma once

#include <memory>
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

/// One member to detach. `request.control_plane` must be set.
struct MemberDetach {
  core::DetachRequest request;
  /// Set if the member has credentials of its own for the control plane. The driver is connected to
  /// both sides. If one member has a driver, the members are detached one after another.
  std::shared_ptr<core::Driver> driver;
  /// Set if the member's result is known already. Such a member is only reported.
  std::optional<core::Outcome> ended;
};

/// Runs the preflight checks for every member, asks for one confirmation if the user can be
/// prompted, and detaches up to `parallelism` members in parallel. A failure of one member does not
/// stop the others. The exception is a volume that would be lost: then no member is detached.
[[nodiscard]] Result<Report> detach(Context& context, const std::vector<MemberDetach>& members,
                                    std::size_t parallelism);

}  // namespace commands
