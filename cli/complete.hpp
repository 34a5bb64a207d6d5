#pragma once

#include <string>
#include <vector>

#include "cli/dispatch.hpp"

// The hidden command behind Tab. It speaks cobra's protocol, as kubectl expects of a plugin: a
// line for each candidate, with any description after a tab, and last `:` and a directive.
namespace cli {

[[nodiscard]] bool is_tab(const Invocation& invocation);

/// The last word is the one being typed, and may be empty. Nothing goes to stderr.
void answer_tab(const Invocation& invocation, const std::vector<commands::Command>& commands);

}  // namespace cli
