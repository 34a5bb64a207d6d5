#pragma once

#include <memory>
#include <optional>
#include <string>

#include "kubeio/base/error.hpp"
#include "kubeio/base/time.hpp"
#include "kubeio/json/json.hpp"

// Runs untrusted functions, such as users' Lua scripts, in a child process with a CPU time limit.
namespace kubeio {

// The values of `Error::reason` for a failed call. An error with no reason was not caused by the
// called function.
inline constexpr const char* k_cpu_limit_exceeded = "OutOfTime";
inline constexpr const char* k_crashed = "Crashed";

/// A fork of this process that runs one function at a time. The function may crash or never return.
/// The worker keeps none of the parent's files or connections open, and exits when the parent does.
/// After any error, the worker cannot be used again.
class WorkerProcess {
 public:
  using Function = Json (*)(const Json& input);

  [[nodiscard]] static Result<std::unique_ptr<WorkerProcess>> start();
  WorkerProcess(int pid, int socket) : m_pid(pid), m_socket(socket) {}
  WorkerProcess(const WorkerProcess&) = delete;
  WorkerProcess& operator=(const WorkerProcess&) = delete;
  ~WorkerProcess();

  /// Starts a call. The worker is terminated if the call uses more than `limit` of CPU time.
  void begin(Function function, const Json& input, Duration limit);
  /// Sends and receives as much as possible without blocking. Returns the result once it is
  /// complete.
  [[nodiscard]] std::optional<Result<Json>> advance();
  /// Blocks until the result is complete.
  [[nodiscard]] Result<Json> wait();

  /// Poll this descriptor for `events()` before calling `advance` again.
  [[nodiscard]] int descriptor() const { return m_socket; }
  [[nodiscard]] short events() const;

 private:
  [[nodiscard]] Error reap();

  int m_pid;  ///< 0 once the process has been reaped.
  int m_socket;
  std::string m_request;
  std::size_t m_sent = 0;
  std::string m_reply;
};

}  // namespace kubeio
