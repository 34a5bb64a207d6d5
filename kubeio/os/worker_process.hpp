#pragma once

#include <memory>
#include <optional>
#include <string>

#include "kubeio/base/error.hpp"
#include "kubeio/base/time.hpp"
#include "kubeio/json/json.hpp"

namespace kubeio {

// The reasons of a call's errors. One without a reason is not the function's doing.
inline constexpr const char* k_out_of_time = "OutOfTime";
inline constexpr const char* k_crashed = "Crashed";

/// A fork of this process that runs functions which may crash or never return, one at a time. It
/// holds none of our files or connections, and exits when we do. After an error it is of no use.
class WorkerProcess {
 public:
  using Function = Json (*)(const Json& input);

  [[nodiscard]] static Result<std::unique_ptr<WorkerProcess>> start();
  WorkerProcess(int pid, int socket) : m_pid(pid), m_socket(socket) {}
  WorkerProcess(const WorkerProcess&) = delete;
  WorkerProcess& operator=(const WorkerProcess&) = delete;
  ~WorkerProcess();

  /// The worker ends once the call has used `limit` of processor time.
  void begin(Function function, const Json& input, Duration limit);
  /// Sends and receives what it can without blocking. Gives the result once it is whole.
  [[nodiscard]] std::optional<Result<Json>> advance();
  /// Blocks until the result is whole.
  [[nodiscard]] Result<Json> wait();

  /// What to poll before the next `advance`.
  [[nodiscard]] int descriptor() const { return m_socket; }
  [[nodiscard]] short events() const;

 private:
  [[nodiscard]] Error reap();

  int m_pid;  ///< 0 once it has been reaped.
  int m_socket;
  std::string m_request;
  std::size_t m_sent = 0;
  std::string m_reply;
};

}  // namespace kubeio
