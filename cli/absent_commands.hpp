#pragma once

#include <optional>
#include <vector>

#include "cli/flags.hpp"

// The commands of karmadactl that musterctl leaves to other programs.
namespace cli {

/// If `words` name such a command, returns a usage error that says what to use instead. `hints`
/// learns the control plane's kubeconfig and context from `words`.
[[nodiscard]] std::optional<kubeio::Error> absent_command_error(
    const Words& words, const std::vector<Command>& commands, kubeio::HintPrinter& hints);

}  // namespace cli
