#pragma once

#include <string>
#include <vector>

#include "core/operations/why/explain.hpp"

namespace commands {

/// The trail as a tree.
[[nodiscard]] std::vector<std::string> trail_lines(const core::Trail& trail);
/// The same as fields of the JSON document.
[[nodiscard]] kubeio::Object trail_fields(const core::Trail& trail);

}  // namespace commands
