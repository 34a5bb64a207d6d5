#pragma once

#include <string>
#include <vector>

#include "commands/util/command.hpp"
#include "core/operations/attach/agent_update.hpp"

// Checks and reads the `agent` mapping of a fleet file.
namespace commands {

/// Reads the mapping into `request`, and returns every mistake in it. The key
/// `kubectlImage` is only checked.
[[nodiscard]] std::vector<core::FieldError> read_agent_fields(const kubeio::Json& fields,
                                                              core::AgentRequest& request);

/// Fails unless the text can be an image's name. `what` names the flag or key.
[[nodiscard]] Result<> check_image(const std::string& what, const std::string& image);

}  // namespace commands
