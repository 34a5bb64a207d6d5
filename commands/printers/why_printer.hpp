#pragma once

#include <string>
#include <vector>

#include "core/operations/why/explain.hpp"

// Formats the result of `why`, as text and as JSON.
namespace commands {

/// Draws the explanation as a tree.
[[nodiscard]] std::vector<std::string> trail_lines(const core::Trail& trail);
/// Returns the explanation as fields of the JSON report.
[[nodiscard]] kubeio::Object trail_fields(const core::Trail& trail);

}  // namespace commands
