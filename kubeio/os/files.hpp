#pragma once

#include <string>
#include <string_view>

#include "kubeio/base/error.hpp"
#include "kubeio/json/json.hpp"

namespace kubeio {

inline constexpr const char* k_raise_file_limit = "raise the limit on open files (ulimit -n)";

/// The reason of an error for a path that leads to nothing.
inline constexpr const char* k_no_such_file = "NoSuchFile";

/// The whole file, or pipe. The error is of the usage kind, and names the path.
[[nodiscard]] Result<std::string> read_file(const std::string& path);
/// Replaces the file in one step, with mode 0600.
[[nodiscard]] Result<> write_private_file(const std::string& path, std::string_view content);
/// This process's environment.
[[nodiscard]] StringMap read_environment();
/// Empty if it is not set.
[[nodiscard]] std::string variable(const StringMap& environment, const std::string& name);

}  // namespace kubeio
