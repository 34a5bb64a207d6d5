#pragma once

#include <string>
#include <string_view>
#include <vector>

// The "did you mean" suggestions for a misspelled command or flag.
namespace cli {

/// Returns up to three candidates that are nearest to `word`, or none if no candidate is near.
[[nodiscard]] std::vector<std::string> closest(std::string_view word,
                                               const std::vector<std::string>& candidates);

}  // namespace cli
