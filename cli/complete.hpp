#pragma once

#include <string>
#include <vector>

#include "cli/dispatch.hpp"

// The hidden `__complete` command, which shells call for completion. It follows cobra's protocol,
// as kubectl expects of a plugin. The output has one line for each candidate, with an optional
// description after a tab, and a last line with `:` and a directive.
namespace cli {

[[nodiscard]] bool is_completion_request(const Invocation& invocation);

/// Prints the completions of the last word, which may be empty. Writes nothing to stderr.
void print_completions(const Invocation& invocation,
                       const std::vector<commands::Command>& commands);

}  // namespace cli
