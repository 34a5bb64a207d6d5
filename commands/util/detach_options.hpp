#pragma once

#include <string>
#include <vector>

#include "commands/util/command.hpp"
#include "core/operations/detach/state.hpp"

// What `unjoin` and `unregister` share.
namespace commands {

/// What a detach deletes, for both commands' help.
extern const char* const k_detach_help;

/// `own`, and after them the flags that both have.
[[nodiscard]] std::vector<Flag> detach_flags(std::vector<Flag> own);

[[nodiscard]] Result<core::DetachRequest> read_detach_request(const Context& context,
                                                              const std::string& name,
                                                              core::SyncMode mode);

/// Surveys every request, asks once if there is someone to ask, and detaches them side by side.
/// Each fails alone, but a volume that would be lost refuses them all.
[[nodiscard]] Report detach(Context& context, core::Driver& driver,
                            const kubeio::Connection& control_plane,
                            const std::vector<core::DetachRequest>& requests,
                            std::size_t at_once = 1);

}  // namespace commands
