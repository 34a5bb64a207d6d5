#pragma once

#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include <unistd.h>

#include "kubeio/base/text.hpp"
#include "kubeio/json/json.hpp"

// Helpers for calling the operating system.
namespace kubeio {

/// Closes a file descriptor when it goes out of scope. `fd` is negative if opening it failed.
struct Descriptor {
  explicit Descriptor(int opened) : fd(opened) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { ::close(fd); }
  int fd;
};

/// Whether the limit on open files keeps this process from opening `count` more descriptors.
[[nodiscard]] bool lacks_descriptors(int count);
/// Returns the system's message for an errno, in lower case: "permission denied".
[[nodiscard]] inline std::string describe_errno(int code) {
  return lower_case(std::strerror(code));
}

/// Waits for room if the descriptor is non-blocking. Returns 0 on success, and otherwise the errno.
[[nodiscard]] int write_all(int fd, std::string_view text);

/// Whether the path names a file that this process may execute.
[[nodiscard]] bool is_program(const std::string& path);
/// Returns each variable as `NAME=VALUE`.
[[nodiscard]] std::vector<std::string> environment_entries(const StringMap& environment);
/// Returns an array for `execve`, which points into `texts`.
[[nodiscard]] std::vector<char*> null_terminated(std::vector<std::string>& texts);

}  // namespace kubeio
