#pragma once

#include <string>
#include <string_view>

#include "kubeio/base/error.hpp"
#include "kubeio/json/json.hpp"

// Reads and writes whole files, and reads environment variables.
namespace kubeio {

inline constexpr const char* k_raise_file_limit = "raise the limit on open files (ulimit -n)";

/// The `Error::reason` for a path that does not exist.
inline constexpr const char* k_no_such_file = "NoSuchFile";

/// Reads a whole file or pipe. An error names the path, and is a usage error unless the process has
/// run out of file descriptors.
[[nodiscard]] Result<std::string> read_file(const std::string& path);
/// Replaces the file atomically. The new file has mode 0600.
[[nodiscard]] Result<> write_private_file(const std::string& path, std::string_view content);
/// This process's environment.
[[nodiscard]] StringMap read_environment();
/// Returns the value of an environment variable, or an empty string if it is not set.
[[nodiscard]] std::string variable(const StringMap& environment, const std::string& name);

}  // namespace kubeio
