#pragma once

#include <string>
#include <vector>

#include "commands/util/command.hpp"
#include "core/operations/attach/agent_update.hpp"

// The flags for a pull member's agent. They are turned into a fleet file's `agent` mapping, so that
// flags and files are checked by the same rules.
namespace commands {

/// The flags that `register` and `invite` share.
[[nodiscard]] std::vector<Flag> with_agent_flags(std::vector<Flag> own);

/// Reads those flags and the flags that describe the member into `request`, whose
/// `cluster_options` must be filled in already.
[[nodiscard]] Result<> read_agent_flags(const Arguments& args, core::AgentRequest& request);

}  // namespace commands
