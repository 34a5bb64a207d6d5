#pragma once

#include <string>
#include <vector>

#include "core/operations/why/explain.hpp"

// Formats the result of `why`, as text and as JSON.
namespace commands {

/// Draws the explanation as a tree.
[[nodiscard]] std::vector<std::string> explanation_lines(const core::Explanation& explanation);
/// Returns the explanation as fields of the JSON report.
[[nodiscard]] kubeio::Object explanation_fields(const core::Explanation& explanation);

}  // namespace commands
