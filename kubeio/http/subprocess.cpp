#include "kubeio/http/subprocess.hpp"

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <optional>
#include <utility>

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include "kubeio/base/text.hpp"
#include "kubeio/os/posix.hpp"
#include "kubeio/os/uv_handle.hpp"

namespace kubeio::remote {
namespace {

constexpr std::size_t k_max_output = std::size_t{1} << 20U;

/// Returns the program's path, or an empty string. Like kubectl, this searches our own PATH. libuv
/// would search the child's, which a kubeconfig may set.
std::string find_program(const std::string& name) {
  if (name.find('/') != std::string::npos) {
    return name;
  }
  const char* folders = std::getenv("PATH");
  for (const auto& folder : split(folders != nullptr ? folders : "/bin:/usr/bin", ':')) {
    if (const auto path = std::filesystem::path(folder.empty() ? "." : folder) / name;
        is_program(path)) {
      return path;
    }
  }
  return "";
}

class Process {
 public:
  Process(EventLoop& loop, const Program& program, Duration limit, Reply<std::string> reply)
      : m_loop(loop), m_reply(std::move(reply)) {
    // libuv's own "pipe" is a socket, which the program could not open as /dev/stdout.
    std::array<int, 2> pipe{-1, -1};
    const int error = ::pipe2(pipe.data(), O_CLOEXEC) == 0 ? spawn(program, pipe[1]) : errno;
    ::close(pipe[1]);
    m_pipe.fd = pipe[0];
    if (error != 0) {
      m_child.reset();
      fail_after({}, {.cause = "could not be started: " + describe_errno(error),
                      .reason = error == ENOENT ? k_not_installed : ""});
      return;
    }
    m_reading = loop.when_ready(m_pipe.fd, POLLIN, [this](short /*events*/) { read_output(); });
    fail_after(limit, {.cause = "did not finish within " + format_duration(limit)});
  }
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process() { stop(); }

 private:
  /// Returns 0 on success, and otherwise the errno. The child stays in our process group, so that
  /// it can read from the terminal and gets Ctrl-C.
  int spawn(Program program, int output) {
    // libuv learns of the exit from SIGCHLD, which our own parent may have left blocked.
    sigset_t child_signal;
    sigemptyset(&child_signal);
    sigaddset(&child_signal, SIGCHLD);
    ::sigprocmask(SIG_UNBLOCK, &child_signal, nullptr);

    const std::string file = find_program(program.arguments.front());
    auto variables = environment_entries(program.environment);
    auto arguments = null_terminated(program.arguments);
    auto environment = null_terminated(variables);
    std::array<uv_stdio_container_t, 3> streams{
        {{program.use_stdin ? UV_INHERIT_FD : UV_IGNORE, {.fd = STDIN_FILENO}},
         {UV_INHERIT_FD, {.fd = output}},
         {UV_INHERIT_FD, {.fd = STDERR_FILENO}}}};
    const uv_process_options_t options{.exit_cb = on_child_exit,
                                       .file = file.c_str(),
                                       .args = arguments.data(),
                                       .env = environment.data(),
                                       .stdio_count = static_cast<int>(streams.size()),
                                       .stdio = streams.data()};
    m_child.reset(new uv_process_t{.data = this});
    return -uv_spawn(m_loop.libuv(), m_child.get(), &options);
  }

  static void on_child_exit(uv_process_t* child, std::int64_t status, int signal) {
    auto& process = *static_cast<Process*>(child->data);
    process.m_exit = {status, signal};
    // The reply is sent from a timer, because this function runs inside libuv.
    process.m_exit_timer = process.m_loop.after({}, [&process] { process.finish_if_complete(); });
  }

  void read_output() {
    std::array<char, 16384> buffer{};
    const auto size = ::read(m_pipe.fd, buffer.data(), buffer.size());
    if (size > 0) {
      m_output.append(buffer.data(), static_cast<std::size_t>(size));
      if (m_output.size() > k_max_output) {
        finish(fail({.cause = "printed more than 1 MiB"}));
      }
    } else if (size == 0 || errno != EINTR) {
      m_reading.reset();
      finish_if_complete();
    }
  }

  /// The exit and the end of the output can arrive in either order.
  void finish_if_complete() {
    if (m_reading || !m_exit) {
      return;
    }
    if (m_exit->signal != 0) {
      finish(fail({.cause = "was ended by signal " + std::to_string(m_exit->signal)}));
    } else if (m_exit->status != 0) {
      finish(fail({.cause = "exited with " + std::to_string(m_exit->status)}));
    } else {
      finish(std::move(m_output));
    }
  }

  void fail_after(Duration delay, const Error& error) {
    m_deadline = m_loop.after(delay, [this, error] { finish(fail(error)); });
  }

  void finish(Result<std::string> result) {
    stop();
    std::exchange(m_reply, {})(std::move(result));
  }

  /// Kills the program if it is still running, and cancels every callback.
  void stop() {
    if (m_child && !m_exit) {
      uv_process_kill(m_child.get(), SIGKILL);
      ::waitpid(m_child->pid, nullptr, 0);  // libuv does not reap a process whose handle is closed.
    }
    m_child.reset();
    m_reading.reset();
    m_deadline.reset();
    m_exit_timer.reset();
  }

  struct Exit {
    std::int64_t status;
    int signal;
  };

  EventLoop& m_loop;
  Reply<std::string> m_reply;
  UvHandle<uv_process_t> m_child;  ///< Null unless the program was started.
  Descriptor m_pipe{-1};
  std::string m_output;
  std::optional<Exit> m_exit;
  CancelHandle m_reading;
  CancelHandle m_deadline;
  CancelHandle m_exit_timer;
};

}  // namespace

CancelHandle run_program(EventLoop& loop, const Program& program, Duration limit,
                         Reply<std::string> reply) {
  return std::make_shared<Process>(loop, program, limit, std::move(reply));
}

}  // namespace kubeio::remote
