#pragma once

#include <string>

// The version of this build, for `version` and for the User-Agent header.
namespace commands {

/// Returns the version in the form "v1.2.3".
[[nodiscard]] std::string program_version();

}  // namespace commands
