#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "sandbox/aliases.hpp"

// Starts and stops processes that outlive the command that started them. This works only on Linux,
// because it reads /proc.
namespace sandbox {

/// Identifies one process, even after the kernel has reused its PID.
struct Process {
  int pid = 0;
  std::string start_id;  ///< The boot ID, and the process's start time since that boot.

  /// Also reaps the process, if it has exited and is a child of this process.
  [[nodiscard]] bool is_running() const;
  /// Sends SIGTERM, if the process is still running.
  void terminate() const;
  /// Sends SIGKILL to the process and its process group, if the process is still running.
  void kill() const;
};

struct Launch {
  std::vector<std::string> command;  ///< The first word is an absolute path.
  StringMap environment;
  std::string log;                ///< The file to which stdout and stderr are appended.
  bool dies_with_parent = false;  ///< Kill the child when this process exits, for whatever reason.
};

/// Starts a process in a new session, with no inherited file descriptors. The child executes the
/// program only after `save_pid` has succeeded, so a crash never leaves an untracked process.
/// libuv cannot start a process in this way, nor make it die with its parent.
[[nodiscard]] Result<Process> spawn(const Launch& launch,
                                    const std::function<Result<>(const Process&)>& save_pid = {});

/// The error for a failed system call. `code` is the errno, and `action` follows "cannot".
[[nodiscard]] Error system_error(const std::string& object, const char* action, int code);

/// The absolute path of the running program.
[[nodiscard]] Result<std::string> own_program();

}  // namespace sandbox
